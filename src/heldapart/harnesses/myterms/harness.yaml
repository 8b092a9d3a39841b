name: myterms
goal: >
  Choose the IEEE 7012 agreement, the spells and the blocked hosts that protect the person best on
  this site, and keep the features that they need, within the friction that they allow.
artefact: terms.yaml
maximize: [phi_agent, phi_data, phi_inference]

gate:
  class: heldapart.harnesses.myterms.gate:TermsGate
  version: 1              # of the scan and of Φ
  site: https://shop.example
  intent: intent.yaml
  configuration: myterms-configuration.json
include: pages/shown

gap:
  heldApartRule: >
    The Mage sees scans of the shown pages only. Φ is measured again on the site's other pages, and
    the Mage can change neither the registry nor the person's standing.
  hidden: [pages/held, standing.json]

mage: class:heldapart.harnesses.myterms.finders:TermsSearch
finders:
  - name: agent
    factor: phi_agent
    lens: Banners, dark patterns, session recorders and lock-in take decisions from the person.
  - name: data
    factor: phi_data
    lens: Sensitive fields, data collectors and third-party sharing spread the person's data.
  - name: inference
    factor: phi_inference
    lens: Advertising, analytics and profiling draw conclusions about the person.

stop: {rounds: 20, dry: 5}
