// Users' texts and labels enter the page only as text nodes, and never as markup.
const DIGITS = [..."1234567890"];
const MOST_LABELS_LISTED = 100;
const ORIGINS = {
  random: "Picked at random, for the score",
  model: "Picked by the model, to learn from",
  search: "Found by your search",
};

let session; // The task, the labels and the command that trains.
let state = { counts: {} }; // The progress, as last polled.
let shown; // The text on the page, with its stored labels, if it has any.
let waiting = []; // Texts that gave way to an undo or a search, and come back afterwards.
let ranked = []; // The labels in the order that the page lists them for this text.
let ticked = new Set();
let cursor = 0; // The place in the list that Enter picks, while the user types a name.
let isReviewing = false;
const history = [];

const $ = (id) => document.getElementById(id);
const main = $("main");
const fault = $("fault"); // Kept, since an action may end after the page has been replaced.
const percent = (share) => `${Math.round(100 * share)}%`;
const fold = (name) => name.toLowerCase().replaceAll("_", " ");

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

async function request(path, body) {
  const sent = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, sent).catch(() => {
    throw new Error("The server does not answer, so nothing changed. Run the same command again, and go on here.");
  });
  const result = await response.json();
  if (!response.ok) throw new Error(result.detail);
  return result;
}

// A key that is pressed before the next text appears is ignored, since it would label that unread.
async function act(action) {
  if (main.ariaBusy === "true") return;
  main.ariaBusy = true;
  try {
    await action();
    fault.textContent = "";
  } catch (error) {
    fault.textContent = error.message;
  } finally {
    main.ariaBusy = false;
  }
}

function show(text) {
  shown = text;
  ticked = new Set(text?.labels);
  $("origin").textContent = text?.labels ? "Your earlier answer is filled in" : ORIGINS[text?.picked] ?? "";
  $("text").textContent = text?.text ?? "No text is left. Press Finish, or search to find those that you skipped.";
  $("text").classList.toggle("long", text?.text.length > 400);
  $("text").scrollTop = 0;
  $("undo").disabled = !history.length;
  rankLabels();
  leaveFinder();
}

function interrupt(text) {
  if (shown && !shown.isResult) waiting.push(shown);
  show(text);
}

// A short list keeps its order, so that each label keeps its key. A long one starts with the likeliest.
function rankLabels() {
  const first = session.labels.length > DIGITS.length ? [...ticked, ...(shown?.likeliest ?? []).map(([label]) => label)] : [];
  const place = ({ label }) => (first.includes(label) ? first.indexOf(label) : first.length);
  ranked = session.labels.toSorted((one, other) => place(one) - place(other));
}

function leaveFinder() {
  $("finder").value = "";
  $("text").focus({ preventScroll: true });
  listLabels();
}

function listLabels() {
  const typed = fold($("finder").value).trim();
  const matches = ranked.filter((each) => typed.split(" ").every((word) => fold(`${each.name} ${each.label}`).includes(word)));
  const closeness = ({ name }) => (typed ? fold(name).startsWith(typed) + (fold(name) === typed) : 0);
  matches.sort((one, other) => closeness(other) - closeness(one));
  const areDigits = ranked.every(({ label }) => DIGITS.includes(label)); // A rating is its own key.
  const buttons = matches.slice(0, MOST_LABELS_LISTED).map(({ label, name, description }, place) => {
    const key = areDigits ? label : DIGITS[place];
    const title = make("bdi", {}, name, make("small", {}, description));
    const parts = [make("kbd", {}, (!typed && key) || ""), title, make("em", {}), make("small", {})];
    return make("button", { value: label, onclick: () => choose(label) }, ...parts);
  });
  $("labels").replaceChildren(...buttons);
  $("labels").scrollTop = cursor = 0;
  $("more").textContent = matches.length > buttons.length ? `Type to find ${(matches.length - buttons.length).toLocaleString()} more.` : "";
  if (!matches.length) $("more").textContent = typed ? "No label matches. Press Enter to add it." : "Add your first labels.";
  markLabels();
}

function markLabels() {
  const chances = new Map(shown?.likeliest);
  for (const [place, button] of [...$("labels").children].entries()) {
    const isSuggested = Boolean(shown?.suggested.includes(button.value));
    button.ariaPressed = ticked.has(button.value);
    button.classList.toggle("suggested", isSuggested);
    button.classList.toggle("cursor", place === cursor && document.activeElement === $("finder"));
    button.children[2].textContent = isSuggested ? `suggested, ${percent(chances.get(button.value))}` : "";
    const rows = Object.hasOwn(state.counts, button.value) ? state.counts[button.value] : 0;
    button.children[3].textContent = rows === 1 ? "1 row" : `${rows} rows`;
  }
  $("confirm").classList.toggle("primary", ticked.size > 0);
  $("confirm").firstChild.textContent = ticked.size ? `Confirm ${ticked.size}` : "No tag applies";
}

function choose(label) {
  if (session.task === "single") return answer([label]);
  if (!ticked.delete(label)) ticked.add(label);
  if (!$("finder").value) return markLabels();
  rankLabels();
  leaveFinder();
}

// Null skips the text. The page moves on only once the server has written the answer.
const answer = (labels) => shown && act(async () => {
  const text = shown;
  if (labels) await request("answer", { id: text.id, picked: text.picked, was: text.labels, labels });
  else if (!text.isResult) await request("skip", { id: text.id });
  history.push({ text, labels });
  $("saved").textContent = labels ? `Saved: ${labels.map(nameOf).join(", ") || "no tag"}` : "Skipped";
  waiting = waiting.filter(({ id }) => id !== text.id);
  show(waiting.pop() ?? (await request("next", {})));
  if (text.isResult) await openSearch(isReviewing);
  poll();
});

const undo = () => history.length && act(async () => {
  const { text, labels } = history.pop();
  if (labels) await request("answer", { id: text.id, picked: text.picked, was: labels, labels: text.labels });
  $("saved").textContent = "Undone";
  interrupt({ ...text, isResult: false });
  poll();
});

const nameOf = (label) => session.labels.find((each) => each.label === label).name;

async function refresh() {
  const text = shown;
  state = await request(`state?id=${text?.id ?? 0}`);
  const hasNewLabels = state.labels !== session.labels.length;
  if (hasNewLabels) session = await request("session");
  const isFirstGuess = text && !text.likeliest.length && state.guess.likeliest.length;
  if (text) Object.assign(text, state.guess);
  // Later guesses only move the mark. A new order would change the keys under the user's fingers.
  if (hasNewLabels || isFirstGuess) {
    rankLabels();
    listLabels();
  }
  markLabels();
  showProgress();
}

function showProgress() {
  const now = state.curve.at(-1);
  const measure = session.task === "single" ? "accuracy" : "with all tags right";
  $("tally").textContent = `${state.answers.toLocaleString()} of ${state.texts.toLocaleString()} labelled`;
  $("score").textContent = now ? `${percent(now.accuracy)} ${measure}` : "No score yet";
  $("interval").textContent = now ? `95% interval: ${percent(now.low)} to ${percent(now.high)}, from ${now.rows} random texts` : "";
  $("advice").textContent = state.advice;
  $("status").textContent = state.status;
  $("extent").textContent = now ? `${now.answers} answers` : "";
  const line = (name) => state.curve.map((point) => `${(300 * point.answers) / now.answers},${100 - 100 * point[name]}`);
  $("curve").querySelector("polyline").setAttribute("points", line("accuracy").join(" "));
  $("curve").querySelector("polygon").setAttribute("points", [...line("high"), ...line("low").reverse()].join(" "));
}

async function openSearch(reviewing) {
  if (reviewing !== isReviewing) $("query").value = "";
  isReviewing = reviewing;
  $("query").placeholder = reviewing ? "Find answers by their words or labels" : "Find texts by their words";
  await search();
  $("finding").showModal();
  $("query").select();
}

async function search() {
  const query = $("query").value;
  const { count, results } = await request(`search?${new URLSearchParams({ query, answered: isReviewing })}`);
  if (query !== $("query").value) return; // A later search is under way.
  const noun = isReviewing ? "Answers, the latest first" : "Texts without a label";
  $("found").textContent = `${noun}: ${count.toLocaleString()}${count > results.length ? `. These are the first ${results.length}.` : ""}`;
  $("results").replaceChildren(...results.map(({ id, labels, passage }) => {
    const given = labels ? labels.map(nameOf).join(", ") || "no tag" : "";
    return make("button", { dir: "auto", onclick: () => openResult(id) }, passage, make("b", {}, given));
  }));
}

const openResult = (id) => act(async () => {
  const text = await request(`text?id=${id}`);
  $("finding").close();
  interrupt({ ...text, isResult: true });
});

function openAdding() {
  $("name").value = $("finder").value;
  $("description").value = "";
  $("adding").showModal();
  $($("name").value ? "description" : "name").focus();
}

$("new-label").onsubmit = (event) => {
  if (event.submitter.formMethod === "dialog") return;
  event.preventDefault();
  $("adding").close();
  act(async () => {
    session = await request("label", { label: $("name").value, description: $("description").value });
    rankLabels();
    $("saved").textContent = `Added ${$("name").value}`;
    // A long list could hide the new label, so it is found and then waits for Enter.
    if (ranked.length <= DIGITS.length) return leaveFinder();
    $("finder").value = $("name").value;
    $("finder").focus();
    listLabels();
  });
};

function onFinderKey(event) {
  const buttons = $("labels").children;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    cursor = Math.max(0, Math.min(buttons.length - 1, cursor + step));
    buttons[cursor]?.scrollIntoView({ block: "nearest" });
    return markLabels;
  }
  if (event.key === "Enter") return () => (buttons[cursor] ? buttons[cursor].click() : openAdding());
  if (event.key === "Escape") return leaveFinder;
}

function onPageKey(event) {
  const keyed = [...$("labels").children].find((button) => button.firstChild.textContent === event.key);
  const confirms = event.key === "Enter" && session.task === "multi" && event.target.closest("#text, #labels");
  const byKey = { ArrowLeft: $("undo"), Backspace: $("undo"), ArrowRight: $("skip"), "/": $("search"), "+": $("add") };
  const button = keyed ?? (confirms ? $("confirm") : byKey[event.key]);
  if (button) return () => event.repeat || button.click();
  if (/^\S$/u.test(event.key)) $("finder").focus(); // The character then goes into it.
}

document.onkeydown = (event) => {
  if (document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = event.target === $("finder") ? onFinderKey(event) : onPageKey(event);
  if (!action) return;
  event.preventDefault();
  action();
};

$("finding").onkeydown = (event) => {
  const stops = [$("query"), ...$("results").children];
  const step = { ArrowDown: 1, ArrowUp: -1, Enter: event.target === $("query") && 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  stops[stops.indexOf(event.target) + step]?.focus();
};

$("finder").oninput = listLabels;
$("finder").onfocus = $("finder").onblur = markLabels;
$("query").oninput = search;
$("undo").onclick = undo;
$("skip").onclick = () => answer(null);
$("confirm").onclick = () => answer([...ticked]);
$("add").onclick = openAdding;
$("search").onclick = () => act(() => openSearch(false));
$("review").onclick = () => act(() => openSearch(true));
$("finish").onclick = () => {
  $("command").textContent = session.command;
  $("finishing").showModal();
};
$("stop").onclick = () => act(async () => {
  await request("finish", {});
  clearInterval(polling);
  document.onkeydown = null;
  document.body.replaceChildren(make("header", {}, make("h1", {}, "Finished. Train the full model with:")), $("command"));
});

const poll = () => session && refresh().catch(() => {}); // The next action reports any fault.
const polling = setInterval(poll, 500);
await act(async () => {
  session = await request("session");
  $("file").textContent = session.file;
  $("confirm").hidden = session.task === "single";
  show(await request("next", {}));
  poll();
});
