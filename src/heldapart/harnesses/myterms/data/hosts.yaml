# Third parties by domain; the longest match wins. This list is model-labelled, and short: a host
# that is not here still counts, as `unknown`.
trackers:
  advertising:
    [doubleclick.net, googlesyndication.com, googleadservices.com, bing.com, criteo.com,
     criteo.net, outbrain.com, taboola.com, adnxs.com, amazon-adsystem.com, adsrvr.org,
     rubiconproject.com, pubmatic.com, ads-twitter.com]
  session-recording:
    [hotjar.com, fullstory.com, clarity.ms, mouseflow.com, logrocket.com, smartlook.com,
     crazyegg.com]
  analytics:
    [google-analytics.com, analytics.google.com, mixpanel.com, amplitude.com, heapanalytics.com,
     scorecardresearch.com, chartbeat.com, quantserve.com, mc.yandex.ru]
  social:
    [facebook.net, facebook.com, twitter.com, linkedin.com, licdn.com, tiktok.com, pinterest.com,
     addthis.com, sharethis.com]
  tag-management: [googletagmanager.com, tiqcdn.com, adobedtm.com]
  data-collection: [segment.com, segment.io, bluekai.com, demdex.net, rlcdn.com, hs-scripts.com]

# Hosts that provide a feature. Blocking one breaks it.
features:
  payments: [stripe.com, paypal.com, braintreegateway.com, adyen.com, klarna.com]
  video: [youtube.com, youtube-nocookie.com, vimeo.com, wistia.com]
  maps: [maps.googleapis.com, maps.google.com, mapbox.com, openstreetmap.org]
  captcha: [recaptcha.net, hcaptcha.com, challenges.cloudflare.com]
  chat: [intercom.io, zdassets.com, crisp.chat, tawk.to]
  comments: [disqus.com]
  login: [accounts.google.com, appleid.cdn-apple.com, auth0.com]

# Consent managers draw their banner from a script.
banners: [cookielaw.org, onetrust.com, cookiebot.com, usercentrics.eu, trustarc.com, didomi.io]
