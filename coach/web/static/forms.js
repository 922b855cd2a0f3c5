// The screens around the games: consent, questions and the completion code.

import { button, div, html, notify, put } from "./dom.js";

function sheet(heading, ...content) {
  return html("section", { class: "sheet" }, html("h1", {}, heading), content);
}

function paragraphs(text) {
  return text.split(/\n\s*\n/).map((paragraph) => html("p", { class: "prose" }, paragraph));
}

export function consentView(screen, send) {
  const decline = () =>
    put(consent, html("h1", {}, "Thank you anyway"), html("p", {}, "Nothing was recorded. You can close this page."));
  const agree = button("I agree to take part", () => send({ do: "consent" }, { once: true }), { class: "primary" });
  const consent = sheet("Before you begin", paragraphs(screen.text), div("buttons", agree, button("I do not agree", decline)));
  const resume = button("That was me: go on", () => send({ do: "resume" }, { once: true }));
  const question = sheet(
    "Have you been here before?",
    html("p", {}, "Somebody has already begun this study in this browser."),
    div("buttons", resume, button("I am somebody else", () => put(element, consent))),
  );
  const element = html("div", {}, screen.predecessor ? question : consent);
  return { element };
}

function field(question, longest) {
  const { id: name, kind, required } = question;
  const text = [question.text, !required && html("small", {}, " (optional)")];
  if (kind === "text" || kind === "number") {
    const input =
      kind === "text"
        ? html("textarea", { name, required, rows: 4, maxlength: longest })
        : html("input", { name, required, type: "number", step: "any", min: question.least, max: question.most });
    return html("label", { class: "question" }, html("span", {}, text), input);
  }
  const radio = (value) => html("input", { name, required, type: "radio", value });
  const options = question.options.map((option, index) =>
    html("label", {}, radio(kind === "scale" ? index + 1 : option), html("span", {}, option)),
  );
  return html("fieldset", { class: "question" }, html("legend", {}, text), div(kind, options));
}

export function questionsView(screen, send) {
  // Unsent answers outlive a reload, in this tab only, and only under the words that they answered.
  const draftKey = `answers ${location.search} ${screen.participant} ${screen.turn}`;
  const wording = new Map(screen.questions.map(({ id, text }) => [id, text]));
  const fields = screen.questions.map((question) => field(question, screen.longest));
  const form = html("form", {}, fields, html("button", { class: "primary" }, "Continue"));
  const entries = () => [...new FormData(form)].map(([id, value]) => [id, value, wording.get(id)]);
  const draft = new Map(JSON.parse(sessionStorage.getItem(draftKey) ?? "[]").filter(([id, , text]) => text === wording.get(id)));
  for (const input of fields.flatMap((each) => [...each.querySelectorAll("input, textarea")])) {
    if (input.type === "radio") input.checked = draft.get(input.name) === input.value;
    else if (draft.has(input.name)) input.value = draft.get(input.name);
  }

  const element = sheet(screen.kind === "survey" ? "How did it go?" : "About you", form);
  element.addEventListener("input", () => sessionStorage.setItem(draftKey, JSON.stringify(entries())));
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    const given = new FormData(form);
    const answers = screen.questions.map(({ id, kind }) => {
      const value = given.get(id) || null;
      return [id, value && (kind === "scale" || kind === "number") ? Number(value) : value];
    });
    if (await send({ do: "answer", answers: Object.fromEntries(answers) }, { once: true })) sessionStorage.removeItem(draftKey);
  });
  return { element };
}

export function doneView(screen) {
  const code = html("output", { class: "code", "aria-label": "Completion code" }, screen.code);
  const copy = () => navigator.clipboard.writeText(screen.code).then(() => notify("Copied"));
  const back = screen.url && html("a", { class: "button primary", href: screen.url }, "Return to the site that sent you");
  const copying = navigator.clipboard && button("Copy the code", copy, { class: back ? null : "primary" });
  return { element: sheet("All done", paragraphs(screen.text), code, div("buttons", back, copying)) };
}

export function problemView(screen) {
  return { element: sheet("Sorry", html("p", {}, `${screen.text}.`), button("Try again", () => location.reload())) };
}
