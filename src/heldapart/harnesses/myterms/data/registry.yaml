# The SD-BASE agreements of Customer Commons, most protective first, and what each permits.
version: 1
address: https://customercommons.org/agreements/
agreements:
  SD-BASE-DP: []
  SD-BASE: [lock-in]
  SD-BASE-A: [lock-in, site-analytics]
  SD-BASE-AT: [lock-in, site-analytics, tracking]
  SD-BASE-ATP: [lock-in, site-analytics, tracking, profiling]
  SD-BASE-ATP-S3P: [lock-in, site-analytics, tracking, profiling, sharing]

# A spell divides the exposure of the signals that it covers by its weight, and costs one friction
# for each signal in `costs`. Spells with one effect count once.
spells:
  emoji_shield: &do-not-track
    effect: DO_NOT_TRACK
    yang: true
    weight: 2
    covers: [advertising, analytics, social, session-recording, tracking]
  keyword_dnt: *do-not-track
  emoji_dragon:
    effect: TRUST_EXTENSION
    yang: true
    weight: 3
    covers: [banner, dark-pattern]
  proverb_gap:
    effect: DATA_MINIMISATION
    yang: true
    weight: 3
    covers: [data-collection, hidden-input, unknown]
  emoji_crystal:
    effect: SELECTIVE_DISCLOSURE
    yang: true
    weight: 2
    covers: [sensitive-input]
    costs: [sensitive-input]
  proverb_weather:
    effect: EPHEMERAL_SESSION
    yang: false
    weight: 2
    covers: [analytics, tag-management, site-analytics]
    costs: [banner]
    breaks: [login]
  keyword_dns:
    effect: DO_NOT_SELL
    yang: false
    weight: 2
    covers: [advertising, data-collection, sharing]
  emoji_cloak:
    effect: ANONYMIZE
    yang: false
    weight: 2
    covers: [session-recording, social, unknown, profiling]
    costs: [unknown]

# What each signal weighs, under the factor of Φ that it lowers.
weights:
  phi_agent:
    {dark-pattern: 4, session-recording: 5, tag-management: 2, banner: 1, no-policy: 1, lock-in: 1}
  phi_data:
    {sensitive-input: 3, data-collection: 4, sharing: 4, unknown: 2, hidden-input: 1, service: 1}
  phi_inference:
    {advertising: 4, social: 3, analytics: 2, profiling: 3, tracking: 2, site-analytics: 1}
