// The list of sentences. Text reaches the page only as text nodes, never as markup.
(() => {
  "use strict";
  const PAGE = 30;
  const MOST_DIFF_CELLS = 4e6;
  // Scripts without spaces are compared by character, the others by word.
  const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
  const TOKEN = new RegExp(`\\s+|(?:(?![${UNSPACED}])[\\p{L}\\p{N}]\\p{M}*)+|\\S\\p{M}*`, "gu");

  const byId = (id) => document.getElementById(id);
  const folded = (text) => text.normalize("NFKC").toLowerCase();
  const signed = (value, digits) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(digits);
  const count = (number) => number.toLocaleString("en");

  const sets = JSON.parse(byId("data").textContent);
  for (const set of sets) {
    set.rows = set.rows.map(([id, source, references, reason, texts, scores, which]) => (
      { id, source, references, reason, texts, scores, which }));
  }
  let set, other, matches, shown;

  function element(tag, className, ...children) {
    const node = document.createElement(tag);
    if (className) node.className = className;
    node.append(...children);
    return node;
  }

  // For each of two lists of words, which are in their longest common subsequence.
  function commonWords(a, b) {
    const common = [a.map(() => false), b.map(() => false)];
    if (a.length * b.length > MOST_DIFF_CELLS) return common.map((flags) => flags.fill(true));
    const length = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
    for (let i = a.length - 1; i >= 0; i--) {
      for (let j = b.length - 1; j >= 0; j--) {
        length[i][j] = a[i] === b[j] ? length[i + 1][j + 1] + 1 : Math.max(length[i + 1][j], length[i][j + 1]);
      }
    }
    for (let i = 0, j = 0; i < a.length && j < b.length;) {
      if (a[i] === b[j]) common[0][i++] = common[1][j++] = true;
      else if (length[i + 1][j] >= length[i][j + 1]) i++;
      else j++;
    }
    return common;
  }

  // The nodes of `text`, with the words that `other` lacks inside `tag`.
  function marked(text, other, tag) {
    const tokens = (line) => line.match(TOKEN) ?? [];
    const words = (line) => tokens(line).filter((token) => token.trim()).map((word) => word.normalize());
    // Both texts are aligned in one order, so that their marks agree.
    const common = tag === "ins"
      ? commonWords(words(text), words(other))[0]
      : commonWords(words(other), words(text))[1];
    const nodes = [];
    let word = 0, open = null;
    for (const token of tokens(text)) {
      const differs = token.trim() ? !common[word++] : open && common[word] === false;
      if (!differs) {
        open = null;
        nodes.push(token);
      } else if (open) {
        open.append(token);
      } else {
        nodes.push(open = element(tag, "", token));
      }
    }
    return nodes;
  }

  function line(label, nodes, score) {
    const text = element("dd", "");
    for (const node of nodes) text.append(node);
    text.dir = "auto";
    const figure = element("dd", "score", score?.toFixed(1) ?? "");
    figure.title = "Sentence chrF";
    return [element("dt", "", label), text, figure];
  }

  function systemLine(row, system) {
    const text = row.texts[row.which[system]];
    const nodes = system
      ? marked(text, row.texts[0], "del")
      : marked(text, row.texts[row.which[other]], "ins");
    return line(set.systems[system], nodes, row.scores[row.which[system]]);
  }

  function marginBars(margins) {
    const widest = Math.max(...margins.map(Math.abs)) || 1;
    return element("div", "margins", ...margins.flatMap((margin, group) => {
      const bar = element("div", margin < 0 ? "bar against" : "bar");
      const width = 50 * Math.abs(margin) / widest;
      bar.style.width = `${width}%`;
      bar.style.marginLeft = `${margin < 0 ? 50 - width : 50}%`;
      return [element("span", "", set.groups[group]), element("div", "track", bar),
        element("span", "number", signed(margin, 2))];
    }));
  }

  function reasons({ origins, pieces, rival, rival_name: name, margins }) {
    const aside = element("aside", "");
    if (origins) aside.append(element("p", "", `From ${origins.join(", ")}`));
    for (const [system, text] of pieces ?? []) aside.append(element("p", "", element("b", "", system), " ", text));
    if (typeof rival === "string") {
      aside.append(element("p", "", `Lead over ${name === "runner-up" ? "the " : ""}${name}, by feature:`), marginBars(margins));
    }
    return aside;
  }

  function article(row) {
    const { rival, rival_name: rivalName } = row.reason;
    const list = element("dl", "",
      ...line(`#${row.id}`, [row.source]),
      ...row.references.flatMap((text) => line("reference", [text])),
      ...systemLine(row, 0),
      ...(other ? systemLine(row, other) : []));
    if (typeof rival === "string" && rivalName !== set.systems[other]) {
      list.append(...line(rivalName, marked(rival, row.texts[0], "del")));
    }
    const body = element("div", "", list);
    const rest = [...set.systems.keys()].filter((system) => system && system !== other);
    if (rest.length) {
      const details = element("details", "", element("summary", "", "Other systems"));
      const fill = () => details.append(element("dl", "", ...rest.flatMap((system) => systemLine(row, system))));
      details.addEventListener("toggle", fill, { once: true });
      body.append(details);
    }
    return element("article", "", body, reasons(row.reason));
  }

  function showMore() {
    byId("list").append(...matches.slice(shown, shown += PAGE).map(article));
    byId("more").hidden = shown >= matches.length;
  }

  function filter() {
    other = Number(byId("other").value);
    const query = folded(byId("search").value.trim());
    const changed = byId("changed").checked, order = Number(byId("order").value);
    const gain = (row) => row.scores[0] - row.scores[row.which[other]];
    const found = (row) => {
      row.searched ??= folded([row.source, ...row.references, ...row.texts].join("\n"));
      return query === folded(`#${row.id}`) || row.searched.includes(query);
    };
    matches = set.rows.filter((row) => (!changed || row.which[other]) && (!query || found(row)));
    if (order) matches.sort((a, b) => order * (gain(a) - gain(b)));

    const notes = [`${count(matches.length)} of ${count(set.rows.length)} sentences.`];
    if (other) {
      const better = matches.filter((row) => gain(row) > 0), worse = matches.filter((row) => gain(row) < 0);
      notes.push(`By sentence chrF, shown on the right, ${set.systems[0]} beats ${set.systems[other]}`,
        `in ${count(better.length)} and loses in ${count(worse.length)}.`);
    }
    if (set.rows.length < set.allSegments || set.systems.length < set.allSystems) {
      notes.push(`To stay small, this file has the first ${count(set.rows.length)} of ${count(set.allSegments)}`,
        `sentences and ${set.systems.length} of ${set.allSystems} outputs.`);
    }
    byId("count").textContent = notes.join(" ");
    byId("list").replaceChildren();
    shown = 0;
    showMore();
  }

  function chooseSet() {
    set = sets[byId("set").value];
    const options = set.systems.map((name, system) => new Option(name, system));
    byId("other").replaceChildren(...options.slice(options.length > 1 ? 1 : 0));
    filter();
  }

  byId("set").append(...sets.map(({ name }, number) => new Option(name, number)));
  byId("set").addEventListener("change", chooseSet);
  for (const id of ["search", "other", "order", "changed"]) byId(id).addEventListener("input", filter);
  byId("more").addEventListener("click", showMore);
  chooseSet();
})();
