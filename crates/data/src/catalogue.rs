//! The named data sets: their files, checksums, addresses and classes.

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

use crate::idx;

pub(crate) struct Named {
    pub name: &'static str,
    /// Training images and labels, then test images and labels.
    pub files: [Known; 4],
    /// Each is a folder of the files, or a zip archive that holds them.
    pub addresses: &'static [&'static str],
    /// Separated by commas.
    pub classes: &'static str,
    pub transposed: bool,
}

pub(crate) struct Known {
    /// Of an IDX file, or the whole name of a table.
    pub stem: &'static str,
    /// Of the decompressed bytes.
    pub sha256: &'static str,
}

impl Known {
    pub fn is_table(&self) -> bool {
        self.stem.ends_with(".csv")
    }

    pub fn file_name(&self) -> String {
        let dimensions = if self.stem.ends_with("images") { 3 } else { 1 };
        if self.is_table() {
            self.stem.into()
        } else {
            format!("{}-idx{dimensions}-ubyte.gz", self.stem)
        }
    }

    pub fn check_bytes(&self, bytes: &[u8]) -> Result<()> {
        fewlabel_items::idx::refuse_web_page(bytes)?;
        self.check(&if self.is_table() {
            hex::encode(Sha256::digest(bytes))
        } else {
            idx::parse(bytes)?.sha256
        })
    }

    pub fn check(&self, sha256: &str) -> Result<()> {
        ensure!(
            sha256 == self.sha256,
            "wrong checksum: its decompressed bytes have the SHA-256 {sha256}, not {}",
            self.sha256
        );
        Ok(())
    }
}

const fn known(stem: &'static str, sha256: &'static str) -> Known {
    Known { stem, sha256 }
}

/// Questions to a bank, with the columns `text` and `category`.
pub const BANKING77: &str = "banking77";
pub(crate) const BANKING77_ADDRESS: &str =
    "https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/master/banking_data";
pub(crate) const BANKING77_FILES: [Known; 2] = [
    known("train.csv", "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b"),
    known("test.csv", "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d"),
];

pub(crate) const NAMED: [Named; 3] = [
    Named {
        name: "emnist-letters",
        files: [
            known(
                "emnist-letters-train-images",
                "7a786db773b2096a7b9a3f3275388a27711f4451548c3ca8be96f09ae94371ae",
            ),
            known(
                "emnist-letters-train-labels",
                "e8e94c3f4353d5532fd9604b939cb4c76e7847945b9b0d9ff7884d881dead6bc",
            ),
            known(
                "emnist-letters-test-images",
                "d5895e82d14765b22a84342337bc5c25f1affd61cc97d3821d4e65504bbf8dbc",
            ),
            known(
                "emnist-letters-test-labels",
                "22dbcde0a929a7f166bdac863b9195b2994d840a1e082f8f6daaeac5606376a6",
            ),
        ],
        // The mirror is 36 MB where NIST's archive is 562, and the checksums vouch for both.
        addresses: &[
            "https://huggingface.co/datasets/Royc30ne/emnist-letters/resolve/main",
            "https://biometrics.nist.gov/cs_links/EMNIST/gzip.zip",
        ],
        classes: "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z",
        transposed: true,
    },
    Named {
        name: "mnist",
        files: [
            known(
                "train-images",
                "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            ),
            known(
                "train-labels",
                "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            ),
            known(
                "t10k-images",
                "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            ),
            known(
                "t10k-labels",
                "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
            ),
        ],
        addresses: &[
            "https://ossci-datasets.s3.amazonaws.com/mnist",
            "https://storage.googleapis.com/cvdf-datasets/mnist",
        ],
        classes: "0,1,2,3,4,5,6,7,8,9",
        transposed: false,
    },
    Named {
        name: "fashion-mnist",
        files: [
            known(
                "train-images",
                "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            ),
            known(
                "train-labels",
                "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            ),
            known(
                "t10k-images",
                "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            ),
            known(
                "t10k-labels",
                "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
            ),
        ],
        addresses: &[
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
        ],
        classes: "T-shirt,trouser,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot",
        transposed: false,
    },
];
