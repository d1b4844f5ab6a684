// Digit keys grade the focused question. Submission is disabled until both images are decoded.

const form = document.querySelector("form");
const submitButton = form.querySelector("button");
// Not `:checked`: a correction starts with the saved grades selected.
const pendingQuestions = new Set(form.querySelectorAll("fieldset"));

function focusNextQuestion(answeredQuestion) {
  pendingQuestions.delete(answeredQuestion);
  const [question] = pendingQuestions;
  (question?.elements[0] ?? submitButton).focus({ preventScroll: true });
  return question ?? submitButton;
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const question = document.activeElement.closest("fieldset") ?? [...pendingQuestions][0];
  const radio = [...(question?.elements ?? [])].find((input) => input.value === event.key);
  if (!radio) return;
  radio.checked = true;
  focusNextQuestion(question).scrollIntoView({ block: "nearest" });
});

form.addEventListener("click", ({ target, detail }) => {
  if (target.type !== "radio") return;
  // Arrow keys also fire `click`, with detail 0, and must keep the focus.
  if (detail) focusNextQuestion(target.closest("fieldset"));
  else pendingQuestions.delete(target.closest("fieldset"));
});

submitButton.addEventListener("click", () => {
  form.querySelector("fieldset:invalid")?.scrollIntoView({ block: "nearest" });
});

try {
  await Promise.all([...document.images].map((image) => image.decode()));
  submitButton.disabled = false;
} catch {
  form.querySelector("[role=status]").textContent = "An image did not load. Reload the page.";
}
