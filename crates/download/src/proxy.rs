//! Which proxy serves an address. ureq's own choice ignores the address's scheme.

use anyhow::{Context, Result};
use ureq::Proxy;
use ureq::http::Uri;

/// As in curl: the scheme's own variable, else `all_proxy`, unless `no_proxy` has the host.
pub(crate) fn for_address(
    uri: &Uri,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>> {
    let first = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, variable(name).filter(|text| !text.is_empty())?)))
    };
    // A web server sets `HTTP_PROXY` from a request's header, so curl ignores it.
    let own: &[&str] = if uri.scheme_str() == Some("https") {
        &["https_proxy", "HTTPS_PROXY"]
    } else {
        &["http_proxy"]
    };
    let is_exempt = first(&["no_proxy", "NO_PROXY"])
        .is_some_and(|(_, hosts)| exempts(&hosts, uri.host().unwrap_or_default()));
    let chosen = first(own).or_else(|| first(&["all_proxy", "ALL_PROXY"])).filter(|_| !is_exempt);
    // The address may hold a password, so the message leaves it out.
    let parse = |(name, address): (&str, String)| {
        Proxy::new(&address).with_context(|| format!("cannot use the proxy in ${name}"))
    };
    chosen.map(parse).transpose()
}

fn exempts(hosts: &str, host: &str) -> bool {
    let host = host.trim_matches(['[', ']', '.']).to_lowercase();
    hosts.split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let domain = entry.trim_matches(['*', '[', ']', '.']).to_lowercase();
        entry == "*"
            || host == domain
            || host.ends_with(&format!(".{domain}"))
            || is_in(&host, entry)
    })
}

/// Whether `host` is an IPv4 address in a range such as `10.0.0.0/8`.
fn is_in(host: &str, range: &str) -> bool {
    let bits = |address: &str| address.parse::<std::net::Ipv4Addr>().ok().map(u32::from);
    let compare = |(start, length): (&str, &str)| {
        Some((bits(host)? ^ bits(start)?).leading_zeros() >= length.parse().ok()?)
    };
    range.split_once('/').and_then(compare).unwrap_or(false)
}

#[test]
fn the_proxy_is_the_one_that_curl_takes() {
    let chosen = |url: &str, variables: &str| {
        let variable = |name: &str| {
            let mut settings = variables.split(';').filter_map(|entry| entry.split_once('='));
            settings.find(|setting| setting.0 == name).map(|setting| setting.1.to_owned())
        };
        for_address(&url.parse().unwrap(), variable).map(|proxy| proxy.map(|proxy| proxy.port()))
    };
    let both = "https_proxy=http://p:1;all_proxy=socks5://p:2";
    for (url, variables, port) in [
        ("http://m.test/", "https_proxy=http://p:1;HTTP_PROXY=http://p:3", None),
        ("https://m.test/", both, Some(1)),
        ("http://m.test/", both, Some(2)),
        ("https://a.m.test/", "HTTPS_PROXY=p:1;no_proxy=x, m.test", None),
        ("https://am.test/", "HTTPS_PROXY=p:1;no_proxy=.m.test", Some(1)),
        ("http://10.2.3.4/", "http_proxy=p:1;no_proxy=10.0.0.0/8", None),
        ("http://11.2.3.4/", "http_proxy=p:1;no_proxy=10.0.0.0/8", Some(1)),
    ] {
        assert_eq!(chosen(url, variables).unwrap(), port, "{url} with {variables}");
    }
    assert!(chosen("http://m.test/", "http_proxy=ftp://p:1").is_err());
}
