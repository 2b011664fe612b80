// Every page works without this. It keeps a page current, shows local times and adds a few keys.
import { keepDrafts, restoreDrafts } from "./drafts.js";

const changing = document.getElementById("changing");
const connection = document.getElementById("connection");
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function localise(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

// Changes `old` in place, so that focus, scrolling, typed text and opened sections all survive.
function morph(old, fresh) {
  const byId = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  // The message that a form came back with is in no update, and stays as long as its form does.
  const returned = byId.get("returned");
  const wanted = new Set([...fresh.children].map((child) => child.id)).add("returned");
  for (const [id, child] of byId) if (!wanted.has(id)) child.remove();
  let next = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    if (next === returned) next = next.nextSibling;
    const twin = node.id ? byId.get(node.id) : next && !next.id && next.nodeName === node.nodeName && next;
    if (!twin) {
      old.insertBefore(node, next);
      continue;
    }
    // What lies before the twin is gone. Moving the twin instead would take its focus away.
    while (next && next !== twin && !next.id) next = discard(next);
    if (next === twin) next = twin.nextSibling;
    else old.insertBefore(twin, next);
    if (!twin.isEqualNode(node)) update(twin, node);
  }
  while (next) next = next === returned ? next.nextSibling : discard(next);
}

function discard(node) {
  const after = node.nextSibling;
  node.remove();
  return after;
}

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morph(old, fresh);
}

// A hidden tab lets go, because a browser allows only six connections to one server.
let source = null;
function follow() {
  source?.close();
  if (document.hidden || !changing.dataset.live) return;
  source = new EventSource(changing.dataset.live);
  source.onopen = () => (connection.textContent = "");
  source.onerror = () => {
    const lost = source.readyState === EventSource.CLOSED;
    connection.textContent = lost ? "No longer live: reload the page" : "Reconnecting…";
  };
  source.onmessage = (message) => {
    const holder = document.createElement("template");
    holder.innerHTML = JSON.parse(message.data);
    localise(holder.content);
    morph(changing, holder.content);
    restoreDrafts();
  };
  source.addEventListener("end", () => {
    connection.textContent = "No longer live: reload the page";
    source.close();
  });
}

function reveal() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (!target?.matches(".step, .call, .file")) return;
  const match = target.querySelector("mark");
  if (match) {
    match.scrollIntoView({ block: "center" });
    return;
  }
  for (const details of [target, ...target.querySelectorAll("details")]) details.open = true;
  target.scrollIntoView();
}

function onEnter(event, field) {
  const withControl = event.ctrlKey || event.metaKey;
  if (field.matches("[data-enter-needs-text]") && !field.value.trim()) {
    event.preventDefault();
  } else if (withControl) {
    event.preventDefault();
    // A one-line field belongs to the button beside it, as it does for a plain Enter.
    field.form?.requestSubmit(field.matches("input") ? field.form.querySelector("button") : null);
  }
}

function onKey(event) {
  const typing = event.target.closest("input, textarea, select");
  if (event.key === "Enter" && typing) onEnter(event, typing);
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && document.querySelector("[type=search]")) {
    event.preventDefault();
    document.querySelector("[type=search]").focus();
  } else if (event.key === "j" || event.key === "k") {
    const steps = [...document.querySelectorAll(".step")];
    const here = event.target.closest(".step") ?? document.querySelector(":target")?.closest(".step");
    steps[steps.indexOf(here) + (event.key === "j" ? 1 : -1)]?.focus();
  }
}

// The cookie holds the token by now, so it need not stay in the address bar or in a copied link.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}
// A form that came back is at the address that it was sent to, which cannot be reloaded or shared.
const ownAddress = changing.dataset.address ?? changing.dataset.live;
if (document.getElementById("returned") && ownAddress) history.replaceState(null, "", ownAddress);
const signIn = document.getElementById("sign-in");
if (signIn) signIn.action += location.hash;
// An update between two clicks would make the second look like a new request.
document.addEventListener("submit", () => source?.close());
addEventListener("pageshow", (event) => event.persisted && follow());
document.querySelector("[data-back]")?.addEventListener("click", (event) => {
  if (!document.referrer) return;
  event.preventDefault();
  history.back();
});
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", follow);
addEventListener("hashchange", reveal);
localise(document);
keepDrafts(changing.dataset.address ?? location.pathname);
reveal();
addEventListener("load", reveal);
follow();
