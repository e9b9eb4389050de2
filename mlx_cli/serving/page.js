// The form is built from /schema. Text only ever enters the page as text, never as markup.

const MOST_BARS = 8;
const part = (id) => document.getElementById(id);
const boxes = new Map(); // Each column's input, by the column's name.
let schema;
let turn = 0; // A slow reply must not cover a newer one.

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const quiet = (text) => make("p", { className: "quiet" }, text);

function number(value, digits = 4) {
  if (typeof value !== "number") return value;
  const rounding = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en-GB", { ...rounding, useGrouping: Math.abs(value) >= 3000 });
}

function percent(share) {
  if (share > 0 && share < 0.0005) return "under 0.1%";
  return share < 1 && share > 0.9995 ? "over 99.9%" : `${(100 * share).toFixed(1)}%`;
}

function amount(value) {
  if (schema.unit === "%") return `${number(100 * value)}%`;
  return /^[$£€¥]$/.test(schema.unit) ? schema.unit + number(value) : `${number(value)} ${schema.unit}`.trim();
}

async function call(path, row) {
  const posting = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(row) };
  try {
    return await (await fetch(path, row && posting)).json();
  } catch {
    return { error: "The server does not answer.", cure: "Is mlx serve still running?" };
  }
}

function hint(column) {
  if (column.range) {
    const [low, high] = column.range.map((end) => number(end, 12));
    return `About ${low} to ${high} ${column.unit === "%" ? "" : column.unit}`;
  }
  const more = column.labels.length > 3 || column.unlisted ? ", …" : "";
  return column.labels.length ? column.labels.slice(0, 3).join(", ") + more : "A label";
}

function field(column, place) {
  const id = `column-${place}`;
  // A fourth decimal shows that 1.234 is not a thousand and more.
  const typical = String(column.typical ?? "");
  const box = make("input", { id, spellcheck: false });
  box.defaultValue = column.kind === "number" ? typical.replace(/\.\d{3}$/, "$&0") : typical;
  box.setAttribute("aria-describedby", `${id}-hint`);
  boxes.set(column.name, box);
  const label = make("label", { htmlFor: id }, column.name);
  const whole = make("div", {}, label, box, make("small", { id: `${id}-hint` }, hint(column)));
  if (column.labels) {
    box.setAttribute("list", `${id}-labels`);
    whole.append(make("datalist", { id: `${id}-labels` }, ...column.labels.map((value) => make("option", { value }))));
  }
  return whole;
}

const typed = () => Object.fromEntries([...boxes].map(([name, box]) => [name, box.value.trim() || null]));

// Each line is a name, a caption, and where its bar starts and how long it is, from 0 to 1.
function bars(title, lines) {
  const rows = lines.map(({ name, caption, start = 0, length }) => {
    const bar = make("div", { className: length < 0 ? "bar down" : "bar" });
    bar.style.left = `${100 * Math.min(start, start + length)}%`;
    bar.style.width = `${100 * Math.abs(length)}%`;
    const track = make("td", {}, make("div", { className: "track" }, bar));
    return make("tr", {}, make("th", { scope: "row" }, name), track, make("td", {}, caption));
  });
  return make("table", { ariaLabel: title }, ...rows);
}

function chances(answer) {
  const lines = schema.classes.map((name) => ({ name, length: answer[`p(${name})`] }));
  const likeliest = lines.sort((a, b) => b.length - a.length).slice(0, MOST_BARS);
  return bars("The chance of each class", likeliest.map((line) => ({ ...line, caption: percent(line.length) })));
}

function showAnswer({ predictions: [answer], findings, notes }) {
  const [first, ...rest] = schema.answers;
  const value = schema.target && !schema.classes.length ? amount(answer[first]) : number(answer[first]);
  const told = rest.filter((name) => answer[name] !== "");
  const others = told.map((name) => make("p", {}, `${name}: ${number(answer[name])}`));
  const doubts = [...findings.map((each) => each.text), ...notes];
  part("answer").replaceChildren(
    quiet(first),
    make("p", { className: "verdict" }, value),
    ...(schema.classes.length ? [chances(answer)] : others),
    ...doubts.map((text) => make("p", { className: "doubt" }, text)),
  );
}

function showReasons({ rows: [told] }) {
  const parts = Object.entries(told.contributions).filter(([, size]) => size);
  const strongest = parts.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, MOST_BARS);
  const lines = strongest.map(([name, size]) => ({
    name,
    caption: (size < 0 ? "−" : "+") + number(Number(Math.abs(size).toPrecision(3))),
    start: 0.5,
    length: size / Math.abs(strongest[0][1]) / 2,
  }));
  const title = `What moved the ${told.subject}`;
  part("reasons").replaceChildren(make("h3", {}, title), bars(title, lines), make("p", {}, told.text), quiet(told.caveat));
}

function showProblem({ error, cure, column }) {
  part("problem").textContent = `${error.replace(/^Row 1: /, "")} ${cure}`;
  boxes.get(column)?.setAttribute("aria-invalid", "true");
  boxes.get(column)?.focus();
}

function showCommand() {
  const body = JSON.stringify(typed()).replaceAll("'", "'\\''");
  part("curl").textContent = `curl '${location.origin}/predict' -H 'Content-Type: application/json' -d '${body}'`;
}

function clear() {
  for (const id of ["problem", "answer", "reasons"]) part(id).replaceChildren();
  for (const box of boxes.values()) box.removeAttribute("aria-invalid");
  part("result").classList.remove("stale");
}

async function predict(event) {
  event.preventDefault();
  const [mine, row] = [++turn, typed()];
  const reply = await call("predict", row);
  if (mine !== turn) return;
  clear();
  if (reply.error) return showProblem(reply);
  showAnswer(reply);
  part("answer").scrollIntoView({ block: "nearest" });
  const reasons = schema.target && (await call("explain", row));
  if (mine === turn && reasons?.rows) showReasons(reasons);
}

function changed() {
  turn++;
  if (document.querySelector(".verdict")) part("result").classList.add("stale");
  setTimeout(showCommand); // A reset is announced before it happens.
}

async function start() {
  schema = await call("schema");
  if (schema.error) return showProblem(schema);
  const title = schema.target ? `Predict ${schema.target}` : "Ask the model about a row";
  part("title").textContent = title;
  document.title = `${title} · mlx`;
  part("run").textContent = `run ${schema.run} · ${schema.model}`;
  part("record").textContent = schema.track_record ?? "";
  part("fields").append(...schema.columns.map(field));
  part("form").addEventListener("submit", predict);
  for (const event of ["input", "reset"]) part("form").addEventListener(event, changed);
  showCommand();
}

start();
