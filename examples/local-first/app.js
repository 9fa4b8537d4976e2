import { openDB } from "idb";
import { compare, createClient } from "snowflake-edge";
import { indexedDbStore } from "snowflake-edge/browser";

const SYNC_EVERY_MS = 15_000;
const TIMEOUT_MS = 10_000;

// The store keeps a week of leases, so a tab that opens with no network can still mint.
const ids = createClient({ url: "/ids", store: indexedDbStore(), days: 7 });

// A note is `{ id, body, proof, isSaved, refusal }`. Those that are not saved yet are the outbox.
const db = await openDB("notes", 1, { upgrade: (db) => db.createObjectStore("notes", { keyPath: "id" }) });

const form = document.querySelector("form");
const list = document.querySelector("ul");
const status = document.querySelector("output");

async function add(body) {
  // The id is final from this moment, and the proof is kept with it: a later tab may do the sending.
  const id = await ids.mint();
  await db.add("notes", { id, body, proof: ids.proofOf(id), isSaved: false });
}

function request(path, init) {
  return fetch(path, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });
}

async function pull() {
  const reply = await request("/notes");
  if (!reply.ok) throw new Error(`the server answered ${reply.status}`);
  const known = new Set(await db.getAllKeys("notes"));
  for (const note of await reply.json()) {
    if (!known.has(note.id)) await db.put("notes", { ...note, isSaved: true });
  }
}

// A note leaves the outbox only when the server says that it has it. If that answer is lost, the
// note is sent again, which is harmless. A refused note stays, and does not hold up the others.
async function push() {
  for (const { id, body, proof, isSaved } of await db.getAll("notes")) {
    if (isSaved) continue;
    const reply = await request(`/notes/${id}`, { method: "PUT", body: JSON.stringify({ body, proof }) });
    if (reply.status >= 500) throw new Error(`the server answered ${reply.status}`);
    const outcome = reply.status === 204 ? { isSaved: true } : { proof, refusal: await reply.text() };
    await db.put("notes", { id, body, ...outcome });
  }
}

async function sync() {
  await render();
  // One tab at a time. Pulling comes first because it starts the session.
  await navigator.locks.request("sync", () => pull().then(push)).catch(console.warn);
  await render();
}

async function render() {
  const notes = (await db.getAll("notes")).sort((a, b) => compare(b.id, a.id));
  list.replaceChildren(...notes.map(itemOf));
}

function itemOf({ id, body, isSaved, refusal }) {
  const item = document.createElement("li");
  const state = document.createElement("small");
  state.textContent = isSaved ? "saved" : refusal ? `not saved: ${refusal}` : "waiting to be sent";
  item.dataset.id = id;
  item.append(body, " ", state);
  return item;
}

function showError(error) {
  status.value = `Notes cannot be added now: ${error.message}`;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { note } = form.elements;
  const body = note.value;
  form.reset();
  try {
    await add(body);
    status.value = "";
  } catch (error) {
    note.value ||= body;
    showError(error);
  }
  await sync();
});
form.querySelector("fieldset").disabled = false;

addEventListener("online", sync);
setInterval(sync, SYNC_EVERY_MS);
sync();

Promise.all([
  ids.ready(),
  navigator.serviceWorker.register("/offline.js"),
  navigator.serviceWorker.ready,
]).then(() => {
  status.value = "Ready, with or without a network.";
}, showError);
