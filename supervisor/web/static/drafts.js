// Text that was typed and not sent outlives another form being sent, a reload, and its own form going away.
const FIELDS = "form[method=post][id^=form-] :is(textarea, input:not([type])):not([readonly])";
const unsent = document.getElementById("unsent");
let page, drafts;

const keyOf = (field) => `${field.form.id} ${field.name}`;
const save = () => sessionStorage.setItem(`drafts ${page}`, JSON.stringify(drafts));
const draftsOf = (path) => JSON.parse(sessionStorage.getItem(`drafts ${path}`)) ?? {};

export function keepDrafts(address) {
  page = address;
  if (document.getElementById("refusal")) {
    sessionStorage.removeItem("sent");
    return;
  }
  forgetWhatWasSent();
  drafts = draftsOf(page);
  // Live updates know nothing of a form that came back filled in. They leave alone what a script has set.
  const returned = document.getElementById("returned")?.closest("form");
  for (const field of returned?.querySelectorAll("textarea, select, input:not([type=hidden], [type=checkbox])") ?? []) {
    const sent = field.value;
    field.value = "";
    field.value = sent;
    if (keyOf(field) in drafts) drafts[keyOf(field)] = sent;
  }
  restoreDrafts();
  document.addEventListener("input", (event) => {
    const field = event.target;
    if (!field.matches(FIELDS)) return;
    if (field.value.trim()) drafts[keyOf(field)] = field.value;
    else delete drafts[keyOf(field)];
    save();
  });
  document.addEventListener("submit", (event) => {
    if (event.target.action.endsWith("/sign-out")) sessionStorage.clear();
    else sessionStorage.setItem("sent", JSON.stringify([page, event.target.id]));
  });
}

function forgetWhatWasSent() {
  const [path, form] = JSON.parse(sessionStorage.getItem("sent")) ?? [];
  sessionStorage.removeItem("sent");
  // A form that came back in its place has not been acted on.
  if (!form || document.getElementById("returned")?.closest("form")?.id === form) return;
  const others = Object.entries(draftsOf(path)).filter(([key]) => !key.startsWith(`${form} `));
  sessionStorage.setItem(`drafts ${path}`, JSON.stringify(Object.fromEntries(others)));
}

export function restoreDrafts() {
  const fields = new Map([...document.querySelectorAll(FIELDS)].map((field) => [keyOf(field), field]));
  const homeless = [];
  for (const [key, text] of Object.entries(drafts)) {
    const field = fields.get(key);
    if (!field) {
      homeless.push(key);
    } else if (field.value !== text) {
      field.value = text;
      field.closest("details")?.setAttribute("open", "");
    }
  }
  if (unsent.dataset.keys !== homeless.join()) showUnsent(homeless);
}

function showUnsent(keys) {
  const element = (name, properties) => Object.assign(document.createElement(name), properties);
  const boxes = keys.map((key) => element("textarea", { value: drafts[key], readOnly: true, ariaLabel: "What you typed" }));
  const discard = element("button", { textContent: "Discard" });
  discard.onclick = () => {
    for (const key of keys) delete drafts[key];
    save();
    restoreDrafts();
  };
  const words = element("span", { textContent: "The run has moved on, and this text of yours was not sent." });
  unsent.replaceChildren(...(keys.length ? [words, discard, ...boxes] : []));
  Object.assign(unsent, { className: "notice waiting", hidden: !keys.length });
  unsent.dataset.keys = keys.join();
}
