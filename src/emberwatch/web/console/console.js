// Everything that comes from the server is put in as text, never as markup.
const $ = (id) => document.getElementById(id);
const MARKS = { fire: "Fire", other_smoke: "Other smoke", false_alarm: "False alarm" };
const REFRESH_MS = 3000;
const PICTURE_MS = 10000;
const STARTING_S = 60;
let limitMb = Infinity;

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}
const row = (...children) => make("div", { className: "row" }, ...children);
const line = (text, className = "") => text && make("p", { className }, text);
const chip = (text) => make("span", { className: "chip" }, text);
const button = (text, onclick, className = "") => make("button", { type: "button", onclick, className }, text);
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const query = (values) => new URLSearchParams(values);

/** Buttons of which one is pressed. Each option is its text and what it does. */
function choice(options, pressed = 0) {
  const press = (index) => buttons.forEach((one, other) => (one.ariaPressed = other === index));
  const buttons = options.map(([text, act], index) => button(text, async () => (await act()) === false || press(index)));
  press(pressed);
  return row(buttons);
}

async function call(path, options = {}) {
  const response = await fetch(`api/${path}`, options);
  if (response.status === 401) $("login").hidden = false;
  if (response.ok) return response.status === 204 ? null : response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  const message = typeof detail === "string" ? detail : detail.map((fault) => fault.msg).join("; ");
  throw Object.assign(new Error(message), { isDiskTrouble: [503, 507].includes(response.status) });
}

async function put(path, value, note) {
  try {
    await call(path, { method: "PUT", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) });
    note.textContent = "Saved.";
    return true;
  } catch (error) {
    note.textContent = `Not saved: ${error.message}`;
    return false;
  }
}

function upload(path, body) {
  const megabytes = [...body.values()].reduce((sum, part) => sum + (part.size ?? 0), 0) / 1e6;
  if (megabytes > limitMb) throw new Error(`the files are over the limit of ${limitMb} MB`);
  return call(path, { method: "POST", body });
}

function openDialog(title, ...children) {
  $("dialog").replaceChildren(row(make("h2", {}, title), button("Close", () => $("dialog").close())), ...children);
  if (!$("dialog").open) $("dialog").showModal();
}

function box([x0, y0, x1, y1], label, text) {
  const element = make("div", { className: "box" }, text && make("span", {}, text));
  element.dataset.label = label;
  const shares = { left: x0, top: y0, width: x1 - x0, height: y1 - y0 };
  for (const [side, share] of Object.entries(shares)) element.style[side] = `${100 * share}%`;
  return element;
}

/** Replaces only the cards that changed, so that pictures do not blink and buttons keep the focus. */
function showCards(page, cards, empty) {
  const old = [...page.children];
  const kept = cards.map((card) => old.find((one) => one.isEqualNode(card)) ?? card);
  if (!kept.length) page.replaceChildren(line(empty, "soft"));
  else if (kept.length !== old.length || kept.some((card, index) => card !== old[index])) page.replaceChildren(...kept);
}

function cameraCard(camera) {
  const seeing = camera.status === "seeing";
  const state = { seeing: "Watching", starting: "Starting", blind: "Cannot see", unwatched: "Not watched" }[camera.status];
  const tone = camera.open_incidents ? "fire" : seeing ? "well" : "warn";
  const src = `api/camera-picture?${query({ camera: camera.name, at: seeing ? Math.floor(Date.now() / PICTURE_MS) : 0 })}`;
  const incidents = camera.open_incidents && chip(count(camera.open_incidents, "open incident"));
  const status = Object.assign(chip(state), { className: `chip ${seeing ? "well" : "warn"}` });
  const frame = !camera.last_frame ? "No frame yet" : !seeing && `Last frame: ${when(camera.last_frame)}`;
  return make("article", { className: `card ${tone}` },
    camera.last_frame && make("img", { src, alt: `Latest view of ${camera.name}`, className: seeing ? "" : "old" }),
    make("div", {},
      row(make("h2", {}, camera.name), incidents, status),
      line(camera.reason && camera.reason[0].toUpperCase() + camera.reason.slice(1)),
      line(frame, "soft"),
      line(seeing && camera.zones_suspended && "This view has no ignore zones: they are suspended."),
      line(seeing && camera.overloaded && "Overloaded: old frames are being dropped."),
      line(camera.lacks.length && `Its model cannot see: ${camera.lacks.join(", ")}`, "soft"),
      camera.views.length && row(button("Ignore zones", () => editZones(camera.name)))));
}

async function editZones(name, number) {
  const camera = (await call("cameras")).find((one) => one.name === name);
  const view = camera.views.find((one) => one.view === (number ?? camera.view)) ?? camera.views[0];
  const address = query({ camera: name, view: view.view });
  const picture = make("img", { src: `api/camera-picture?${address}`, alt: `View ${view.view}` });
  const stage = make("div", { className: "stage drawing" });
  const note = line("Drag over what should be ignored. A fire inside a zone raises no alert until it outgrows it.", "soft");
  const draw = (...draft) => stage.replaceChildren(picture,
    ...view.fixed_zones.map((zone) => box(zone, "fixed", "from the settings file")),
    ...[...view.zones, ...draft].map((zone) => box(zone, "zone")));
  const point = (event) => {
    const { left, top, width, height } = stage.getBoundingClientRect();
    return [(event.clientX - left) / width, (event.clientY - top) / height].map((share) => Math.min(Math.max(share, 0), 1));
  };
  stage.onpointerdown = (down) => {
    const [x, y] = point(down);
    const span = (event) => (([u, v]) => [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)])(point(event));
    stage.setPointerCapture(down.pointerId);
    stage.onpointermove = (event) => draw(span(event));
    stage.onpointerup = (event) => {
      const zone = span(event);
      stage.onpointermove = stage.onpointerup = null;
      if (zone[2] - zone[0] > 0.01 && zone[3] - zone[1] > 0.01) view.zones.push(zone);
      note.textContent = "Not saved yet.";
      draw();
    };
  };
  draw();
  const views = camera.views.map((one) => [`View ${one.view}`, () => editZones(name, one.view)]);
  openDialog(`Ignore zones: ${name}`, choice(views, camera.views.indexOf(view)), stage, note, row(
    button("Save", () => put(`zones?${address}`, view.zones, note), "main"),
    button("Remove the last", () => { view.zones.pop(); note.textContent = "Not saved yet."; draw(); })));
}

function incidentCard(incident) {
  const nearby = { urgent: "Urgent: a person is near", high: "High priority: a building is near" }[incident.priority];
  const card = make("article", { className: `card ${incident.closed ? "" : "fire"}` },
    incident.picture && make("img", { src: `api/evidence/${incident.picture}`, alt: "The latest evidence", loading: "lazy" }),
    make("div", {},
      row(make("h2", {}, `${incident.camera}: ${incident.labels.join(" and ")}`), chip(incident.closed ? "Closed" : "Open")),
      line(nearby),
      line(`Opened ${when(incident.opened)}`, "soft"),
      line(incident.closed && `Closed ${when(incident.closed)}`, "soft"),
      row(button("Review", () => review(incident.id)), incident.mark && `Marked: ${MARKS[incident.mark].toLowerCase()}`)));
  card.dataset.id = incident.id;
  return card;
}

async function review(id) {
  const incident = await call(`incidents/${id}`);
  const events = incident.events.filter((event) => event.has_picture);
  const [stage, caption] = [make("div", { className: "stage" }), make("p")];
  const note = line("A mark teaches the next adaptation. It does not close the incident.", "soft");
  const show = (event) => {
    stage.replaceChildren(make("img", { src: `api/evidence/${event.id}`, alt: "Evidence" }),
      ...event.regions.map((region) => box(region.box, region.label, `${region.label} ${region.score.toFixed(2)}`)));
    caption.replaceChildren([when(event.time), event.event, event.reason].filter(Boolean).join(" · "), " ",
      make("a", { href: `api/evidence/${event.id}`, target: "_blank" }, "Full size"));
  };
  const slider = make("input", { type: "range", min: 0, max: events.length - 1, value: 0, ariaLabel: "Picture" });
  slider.oninput = () => show(events[slider.value]);
  if (events.length) show(events[0]);
  const marks = [...Object.entries(MARKS), [null, "Not marked"]];
  const mark = (value) => put(`incidents/${id}/mark`, { mark: value }, note).finally(refresh);
  openDialog(`${incident.camera}: ${incident.labels.join(" and ")}`, stage, caption,
    row(count(events.length, "picture"), events.length > 1 && slider),
    choice(marks.map(([value, text]) => [text, () => mark(value)]), marks.findIndex(([value]) => value === incident.mark)), note);
}

function scanCard(record) {
  const tone = { fire: "fire", "no fire": "" }[record.verdict] ?? "warn";
  const title = record.source + (record.time_s == null ? "" : ` at ${record.time_s} s`);
  const picture = record.pictures && make("img", { src: record.pictures[""], alt: title });
  const layers = [["Findings", ""], ...Object.entries(record.scores ?? {}).map(([label, score]) => [`${label} ${score.toFixed(2)}`, label])];
  return make("article", { className: `card ${tone}` }, picture, make("div", {},
    row(make("h2", {}, title), chip(record.verdict)),
    line(record.error ?? record.cannot_see),
    picture && choice(layers.map(([text, label]) => [text, () => { picture.src = record.pictures[label]; }]))));
}

async function scan(files) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  $("scan-note").textContent = `Scanning ${count(files.length, "file")}…`;
  $("scan-results").replaceChildren();
  try {
    const records = await upload(`scan?${query({ pictures: 24, detail: $("scan-detail").value })}`, body);
    const order = ["fire", "unreadable", "cannot see", "fire not checked", "no fire"];
    const tally = order.map((verdict) => [verdict, records.filter((one) => one.verdict === verdict).length]);
    const shown = records.filter((one) => one.pictures || one.error);
    $("scan-note").textContent = tally.filter(([, number]) => number).map(([verdict, number]) => `${number} ${verdict}`).join(", ")
      + (shown.length < records.length ? ". The most urgent are shown." : ".");
    $("scan-results").replaceChildren(...shown.sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict)).map(scanCard));
  } catch (error) {
    $("scan-note").textContent = `Nothing was scanned: ${error.message}.`;
  }
}

function showBrief(id) {
  Object.assign($("brief-page"), { src: `api/briefs/${id}/brief.html`, hidden: false });
}

async function listBriefs() {
  const link = (id, file, text) => make("a", { href: `api/briefs/${id}/${file}`, target: "_blank" }, text);
  $("briefs").replaceChildren(...(await call("briefs")).map(({ id, made }) => row(button(when(1000 * made), () => showBrief(id)),
    link(id, "brief.html", "Page"), link(id, "brief.geojson", "GeoJSON"), link(id, "brief.kml", "KML"))));
}

function banners(status, cameras, incidents) {
  const open = incidents.filter((incident) => !incident.closed);
  const { seeing = 0, blind = 0, unwatched = 0, starting = 0 } = status.cameras;
  const total = seeing + blind + unwatched + starting;
  const byReceiver = (counts) => Object.entries(counts).map(([receiver, number]) => `${count(number, "alert")} for ${receiver}`);
  const waiting = byReceiver(status.undelivered);
  const givenUp = byReceiver(status.given_up);
  const late = cameras.filter((camera) => camera.starting_for_s > STARTING_S).length;
  const found = [
    line(open.length && `${count(open.length, "open incident")}: ${[...new Set(open.map((one) => one.camera))].join(", ")}`, "fire"),
    line(status.state_trouble && `The state cannot be used: ${status.state_trouble}. What is shown may be out of date.`, "warn"),
    line(unwatched && !status.state_trouble && `The watch is not running: ${count(unwatched, "camera")} not watched.`, "warn"),
    line(blind && `${blind} of ${count(total, "camera")} cannot see.`, "warn"),
    line(late && `${count(late, "camera")} still starting after ${STARTING_S} seconds.`, "warn"),
    line(givenUp.length && `Refused, and given up in the last day: ${givenUp.join(", ")}.`, "warn"),
    line(waiting.length && `Not delivered yet: ${waiting.join(", ")}.`, "warn"),
  ].filter(Boolean);
  document.title = `${open.length ? `(${open.length}) ` : ""}Emberwatch`;
  if (found.length) return found;
  return [total ? line(`Watching ${seeing} of ${count(total, "camera")}. No open incident.`, "well") : line("No watch reports to this state folder, so no camera is being watched.", "warn")];
}

async function refresh() {
  try {
    const answers = ["status", "cameras", "incidents"].map((path) => call(path, { signal: AbortSignal.timeout(8000) }));
    const [status, cameras, incidents] = await Promise.all(answers);
    const rank = (camera) => (camera.open_incidents ? 0 : camera.status === "seeing" ? 2 : 1);
    limitMb = status.max_upload_mb;
    $("scan-limit").textContent = `Up to ${limitMb} MB at a time. The files are not kept.`;
    showCards($("banners"), banners(status, cameras, incidents));
    showCards($("page-cameras"), cameras.sort((a, b) => rank(a) - rank(b)).map(cameraCard), "Start emberwatch watch with the same state folder, and its cameras appear here.");
    showCards($("page-incidents"), incidents.map(incidentCard), "There has been no incident.");
    document.body.classList.remove("stale");
  } catch (error) {
    const why = error.isDiskTrouble ? `The server reports: ${error.message}` : "The server does not answer";
    document.body.classList.add("stale");
    showCards($("banners"), [line($("login").hidden ? `${why}. What is shown is out of date.` : "Sign in with the token.", "warn")]);
  }
}

function route() {
  const page = location.hash.slice(1) || "cameras";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${page}` ? "page" : null;
    $(`page-${link.hash.slice(1)}`).hidden = !link.ariaCurrent;
  }
  if (page === "brief") listBriefs().catch(refresh);
}

$("login").onsubmit = async (event) => {
  event.preventDefault();
  const field = event.target.token;
  try {
    await call("login", { method: "POST", headers: { Authorization: `Bearer ${field.value}` } });
    $("login").hidden = true;
    refresh();
  } catch {
    Object.assign(field, { value: "", placeholder: "That is not the token" });
  }
};
$("scan-files").onchange = (event) => scan([...event.target.files]);
$("drop").ondragover = (event) => event.preventDefault();
$("drop").ondrop = (event) => { event.preventDefault(); scan([...event.dataTransfer.files]); };
$("brief-form").onsubmit = async (event) => {
  event.preventDefault();
  const body = new FormData();
  for (const [name, value] of new FormData(event.target)) if (value.name ?? value) body.append(name, value);
  $("brief-note").textContent = "Making the brief…";
  event.submitter.disabled = true;
  try {
    const { id, summary } = await upload("briefs", body);
    $("brief-note").textContent = summary;
    showBrief(id);
    await listBriefs();
  } catch (error) {
    $("brief-note").textContent = `No brief was made: ${error.message}.`;
  }
  event.submitter.disabled = false;
};
addEventListener("hashchange", route);
route();
refresh();
setInterval(refresh, REFRESH_MS);
