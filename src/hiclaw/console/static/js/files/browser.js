// The file store, a folder at a time.

import { API, del, get, keyPath, put, query, request } from "../lib/api.js";
import { button, guarded, quiet } from "../lib/buttons.js";
import { confirmDialog } from "../lib/dialog.js";
import { el, fill, icon } from "../lib/dom.js";
import { field, input } from "../lib/fields.js";
import { moment, size } from "../lib/format.js";
import { ask } from "../lib/forms.js";
import { t, tn } from "../lib/i18n.js";
import { emptyState, layOut, part } from "../lib/layout.js";
import { filePath } from "../lib/parts.js";
import { isImage, previewFile } from "../lib/preview.js";
import { actionsColumn, table } from "../lib/table.js";
import { attempt, toast } from "../lib/toast.js";
import { keepFresh, newest } from "../live.js";
import { go } from "../router.js";
import { fileEditor, fileRoute, unlessChanged } from "./editor.js";

const PAGE_SIZE = 100;

const FOLDERS = new Map([
  ["agents/", t("Each agent's soul, memory and skills")],
  ["manager/", t("The Manager's soul, memory and skills")],
  ["private/", t("Notes made in private rooms")],
  ["room-files/", t("Files sent in rooms")],
  ["shared/", t("Tasks, projects and knowledge")],
  ["shared/knowledge/", t("Every agent reads this")],
  ["teams/", t("What each Team shares")],
]);

const folderOf = (key) => key.slice(0, key.lastIndexOf("/") + 1);
const nameOf = (key) => key.split("/").findLast(Boolean);

export function showFiles(root, signal, key = "") {
  return (key === folderOf(key) ? showFolder : showFile)(root, signal, key);
}

function trail(key) {
  const names = key.match(/[^/]+\/?/g) ?? [];
  const step = (name, at) => [
    icon("chevron"),
    el("a", { href: filePath(names.slice(0, at + 1).join("")) }, el("bdi", name.replace("/", ""))),
  ];
  return el(
    "div.trail",
    { role: "group", "aria-label": t("Path") },
    el("a", { href: "/files" }, t("All files")),
    names.map(step),
  );
}

async function showFolder(root, signal, folder) {
  const after = new URLSearchParams(location.search).get("after");
  const [paging, drop] = [el("div.row"), el("div.stack")];
  const advice = el("span");
  const list = table(t("Files"), entryColumns(), {
    empty: emptyState("folder", t("Nothing is here"), advice),
  });
  const buttons = layOut(root, t("Files"), fill(drop, trail(folder), list.node, paging));
  let writable;

  const load = newest(
    () => get(`/folders${query({ prefix: folder, after, limit: PAGE_SIZE })}`),
    ({ entries, next, writable: mayWrite }) => {
      writable = mayWrite;
      list.show(entries);
      fill(
        advice,
        writable
          ? t("Upload a file, or drop one here.")
          : t("This folder is empty, or not open to you."),
      );
      const link = (label, from) =>
        el("a.button", { href: filePath(folder) + query({ after: from }) }, label);
      fill(paging, after && link(t("First page")), next && link(t("Next page"), next));
    },
  );
  await keepFresh(
    load,
    ({ type }) => /^(file\.|skill\.|turn\.ended|task\.(created|checking))/.test(type),
    signal,
  );
  if (!writable) return;

  const send = (files) => attempt(() => upload(folder, files).finally(load));
  const chooser = el("input", { type: "file", multiple: true, hidden: true });
  chooser.addEventListener("change", () =>
    send([...chooser.files]).then(() => (chooser.value = "")),
  );
  root.addEventListener("dragover", (event) => event.preventDefault());
  root.addEventListener("drop", (event) => {
    event.preventDefault();
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      toast(t("Drop files, not folders. For a folder, use hiclaw fs sync."), "bad");
    } else if (event.dataTransfer.files.length) send([...event.dataTransfer.files]);
  });
  fill(
    buttons,
    chooser,
    button(t("New file"), () => newFile(folder)),
    button(t("Upload"), () => chooser.click(), { look: "primary", symbol: "attach" }),
  );
}

function entryColumns() {
  const named = ({ key }) =>
    el(
      "span.entry-name",
      el(
        "a",
        { href: filePath(key) },
        icon(key.endsWith("/") ? "folder" : "file"),
        el("bdi", nameOf(key)),
      ),
      el("span.hint", FOLDERS.get(key)),
    );
  return [{ label: t("Name"), cell: named }, ...versionColumns()];
}

const versionColumns = () => [
  { label: t("Size"), cell: (file) => file.hash && size(file.size), numeric: true },
  { label: t("By"), cell: ({ author }) => author, secondary: true },
  { label: t("Updated"), cell: ({ at }) => at && moment(at), secondary: true },
];

async function upload(folder, files) {
  let sent = 0;
  for (const file of files) {
    const route = fileRoute(folder + file.name);
    const [found] = (await get(`/files${query({ prefix: folder + file.name, limit: 1 })}`)).files;
    const exists = found?.key === folder + file.name;
    const question = t("{name} exists. Replace it? The earlier version is kept.", file);
    if (exists && !(await confirmDialog(question, { label: t("Replace") }))) continue;
    // Asking first gives the reason for a refusal, which a broken-off upload would not.
    await put(route + query({ wouldFit: file.size }));
    await put(route, file, unlessChanged(exists && found.hash));
    sent++;
  }
  if (sent) toast(tn(sent, "Uploaded {count} file", "Uploaded {count} files"));
}

function newFile(folder) {
  async function create({ name }) {
    if (name.split("/").some((each) => /^\.{0,2}$/.test(each)))
      throw new Error(t("A name cannot have empty, “.” or “..” parts."));
    await put(fileRoute(folder + name), new Blob([]), unlessChanged(null));
    go(filePath(folder + name));
  }
  ask(
    t("New file"),
    field(
      t("Name"),
      input("name", { required: true }),
      t("A slash makes a folder, as in notes/plan.md."),
    ),
    t("Create"),
    create,
  );
}

async function showFile(root, signal, key) {
  const [{ writable }, { files }] = await Promise.all([
    get(`/folders${query({ prefix: folderOf(key), limit: 1 })}`),
    get(`/files${query({ prefix: key, limit: 1, deleted: true })}`),
  ]);
  const file = files.find((each) => each.key === key);
  if (!file) {
    const back = el("a.button", { href: filePath(folderOf(key)) }, t("Open its folder"));
    return layOut(root, t("Files"), [
      trail(key),
      emptyState(
        "file",
        t("There is no such file"),
        t("It may have moved, or it is not open to you."),
        back,
      ),
    ]);
  }
  // What the server renders has no versions, and changes with its task or project.
  const mayChange = writable && file.version > 0;
  const url = API + fileRoute(key);
  const again = () => go(location.href, { replace: true });
  const actions = file.hash && [
    el("a.button", { href: url, download: true }, icon("download"), t("Download")),
    mayChange &&
      guarded(
        t("Delete"),
        t("Delete {name}? Its versions are kept, so it can be restored.", { name: nameOf(key) }),
        () => del(fileRoute(key), null, unlessChanged(file.hash)).then(again),
        "danger",
      ),
  ];
  const image =
    isImage(key) &&
    button(t("Show the picture"), () => previewFile({ name: nameOf(key), url, size: file.size }));
  const content = file.hash
    ? (image && el("div.row", image)) ||
      (await fileEditor(key, { writable: mayChange, onSaved: again }))
    : el("p.callout", t("This file was deleted. Its earlier versions are below."));
  layOut(
    root,
    t("Files"),
    [
      el("div.stack", trail(key), content),
      file.version > 0 && (await versions(file, mayChange, again)),
    ],
    { actions },
  );
}

async function versions(current, mayChange, again) {
  const route = fileRoute(current.key);
  async function restore(version) {
    const body = await (await request("GET", route + query({ version }))).blob();
    await put(route, body, unlessChanged(current.hash));
    again();
  }
  const buttons = ({ version, hash, size: bytes }) =>
    hash && [
      quiet(t("View"), () =>
        previewFile({
          name: nameOf(current.key),
          url: API + route + query({ version }),
          size: bytes,
        }),
      ),
      mayChange && hash !== current.hash && quiet(t("Restore"), () => restore(version)),
    ];
  const label = ({ version, hash }) => (hash ? version : t("{version} (deleted)", { version }));
  const list = table(t("Versions"), [
    { label: t("Version"), cell: label },
    ...versionColumns(),
    actionsColumn(buttons),
  ]);
  list.show((await get(`/file-history/${keyPath(current.key)}`)).versions);
  return part(t("Versions"), null, null, list.node);
}
