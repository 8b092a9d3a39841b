// Talking to the console's server, and to the rest of the page.

import { swap } from "./dom.js";

const token = new URLSearchParams(location.search).get("token") ?? "";
let fading;

/** The server is gone, or is a new one with another token. */
export class Unreachable extends Error {}

export async function request(route, query = {}, options = {}) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`/api/${route}?${new URLSearchParams(query)}`, { ...options, headers }).catch(() => null);
  if (!response || response.status === 403) {
    throw new Unreachable("The console has stopped. Run `heldapart console` and open the address that it prints.");
  }
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  throw new Error(said.error ?? "The console met an error; see its terminal.");
}

export async function get(route, query) {
  return (await request(route, query)).json();
}

/** Whatever is on show is brought up to date afterwards. */
export async function post(route, body) {
  const response = await request(route, {}, { method: "POST", body: JSON.stringify(body) });
  dispatchEvent(new Event("stale"));
  return response.json();
}

export function link(...parts) {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

export function toast(text) {
  const node = swap(document.getElementById("toast"), text);
  clearTimeout(fading);
  fading = setTimeout(() => swap(node), 3000 + 60 * text.length);
}

/** A click handler that rests its button while it works, and says what went wrong. */
export function action(work) {
  return async ({ currentTarget: button }) => {
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      toast(error.message);
    } finally {
      button.ariaBusy = "false";
    }
  };
}
