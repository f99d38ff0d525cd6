// Requests to the daemon. While it is down, anyone may answer on its port. So the browser keeps a key, in a form that
// can sign but cannot be read; and sends its token, or believes a page, only once the server has proved that key.

import { isOfARun, moveTo } from "./moving.js";

const PATIENCE_MS = 10000;
const HMAC = { name: "HMAC", hash: "SHA-256" };

export class Locked extends Error {}

let token = null; // a promise of this run's
let wasAdmitted = false;

/** Trade the token in the link that `pkd ui` made for the key and the page's own token, before the link reaches a bookmark. */
export async function takeKeyFromLink() {
  const offered = location.hash.match(/^#token=(\w+)$/)?.[1];
  if (!offered) return;
  history.replaceState(history.state, "", location.pathname + location.search);
  const response = await fetch("/key", { headers: { Authorization: `Bearer ${offered}` } });
  if (!response.ok) return; // any site can link here with a wrong token, and must not displace the key
  const given = await response.json();
  const key = await crypto.subtle.importKey("raw", bytes(given.key), HMAC, false, ["sign"]);
  await inKeyStore("readwrite", (store) => store.put({ ...given, key }, "key"));
  forgetToken();
}

export function forgetToken() {
  token = null;
}

/** Throws Locked without the key, and any other error if the daemon does not answer. */
export async function request(url, options = { signal: AbortSignal.timeout(PATIENCE_MS) }, mayRetry = true) {
  let response;
  try {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const headers = { Authorization: `Bearer ${await (token ??= provenToken())}`, "Time-Zone": zone };
    response = await fetch(url, { ...options, headers });
  } catch (error) {
    forgetToken();
    throw error;
  }
  if (response.status !== 401) return response;
  forgetToken();
  if (mayRetry) return request(url, options, false);
  throw new Locked();
}

/** It waits for as long as the daemon takes, since a write that is given up may still be made. */
export function post(url, fields, seen) {
  return request(url, { method: "POST", body: JSON.stringify({ fields, seen }) });
}

/** Each notice, until the daemon goes or the signal is given. */
export async function* notices(signal) {
  const response = await request("/notices", { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

/** The page of an earlier run moves to this run's host. One that was just loaded has nothing to lose by that. */
async function provenToken() {
  const kept = await inKeyStore("readonly", (store) => store.get("key"));
  const challenge = crypto.randomUUID();
  const response = await fetch(`/hello?challenge=${challenge}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const { host, proof } = await response.json();
  const isProven = kept && proof === hex(await crypto.subtle.sign(HMAC, kept.key, bytes(`${host} ${challenge}`)));
  if (isProven && host === kept.host) {
    wasAdmitted = true;
    return kept.token;
  }
  const isHereByChoice = kept && !isOfARun(location.host); // as in a browser that cannot find such hosts
  if (isOfARun(host) && host !== location.host && !isHereByChoice && (isProven || !wasAdmitted)) moveTo(host);
  throw new Locked();
}

async function inKeyStore(mode, ask) {
  const opening = indexedDB.open("pkd");
  opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
  const database = await answerTo(opening);
  const asked = ask(database.transaction("keys", mode).objectStore("keys"));
  return answerTo(asked).finally(() => database.close());
}

function answerTo(asked) {
  return new Promise((resolve, reject) => {
    asked.onsuccess = () => resolve(asked.result);
    asked.onerror = () => reject(asked.error);
  });
}

const bytes = (text) => new TextEncoder().encode(text);
const hex = (buffer) => Array.from(new Uint8Array(buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");
