const port = chrome.runtime.connectNative("heldapart.myterms");
let waiting;
port.onMessage.addListener((reply) => waiting(reply));
port.onDisconnect.addListener(() => waiting?.({ error: chrome.runtime.lastError.message }));

const ask = (message) =>
  new Promise((resolve) => {
    waiting = resolve;
    port.postMessage(message);
  });

async function converse(domain) {
  const suggestedSpells = [{ spell: "keyword_dns", reason: "advertisers", urgency: 1 }];
  const replies = {};
  for (const message of [
    { type: "MAGE_PRESENT", domain },
    { type: "INTELLIGENCE", analysis: { gapScore: 100 }, suggestedBlade: 0, suggestedSpells },
    { type: "CONSTELLATION_WAVE", payload: { suggestedSpells, hexagram: [0, 0, 0, 0, 0, 0] } },
    { type: "SWORD_PRESENT", domain, bladeLevel: 5 },
    { type: "CONVERGENCE_READY", position: { x: 0, y: 0 } },
  ]) {
    replies[message.type] = await ask(message);
  }
  return replies;
}

chrome.runtime.onMessage.addListener(({ domain }, _, respond) => {
  converse(domain).then(respond);
  return true;
});
