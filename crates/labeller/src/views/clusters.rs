//! The first model's clusters, each with its name and its typical members.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::session::Session;

const SHOWN_MEMBERS: usize = 5;

impl Session {
    /// By name and then by size.
    pub fn clusters(&self) -> Result<Value> {
        let (answers, fit) = self.fitted(|_| true)?;
        let mut clusters = Vec::new();
        for cluster in 0..self.project.choices.clusters {
            let (members, mut support) =
                (self.corpus().members(cluster), BTreeMap::<&str, f32>::new());
            for (name, confidence) in members.iter().filter_map(|&row| fit.guess(row as usize)) {
                *support.entry(name).or_default() += confidence / members.len() as f32;
            }
            clusters.push((
                support.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)),
                members,
                cluster,
            ));
        }
        clusters.retain(|cluster| !cluster.1.is_empty());
        clusters.sort_by_key(|(guess, members, _)| {
            (guess.map(|guess| guess.0), Reverse(members.len()))
        });
        let typical = clusters.iter().flat_map(|cluster| cluster.1.iter().take(SHOWN_MEMBERS));
        let mut briefs = self
            .briefs(&Vec::from_iter(typical.map(|&row| row as usize)), &answers, &fit)?
            .into_iter();
        let describe = |(guess, members, cluster): (_, &[u32], usize)| {
            let shown: Value = briefs.by_ref().take(members.len().min(SHOWN_MEMBERS)).collect();
            json!({ "cluster": cluster, "size": members.len(), "guess": guess, "members": shown })
        };
        Ok(clusters.into_iter().map(describe).collect())
    }
}
