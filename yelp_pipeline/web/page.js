// The page works without this. It adds Airflow's theme, suggestions, and links out of the frame.
const airflow = window.frameElement?.ownerDocument;

function followTheme() {
  const chosen = airflow ? airflow.documentElement.style.colorScheme : localStorage.theme;
  document.documentElement.style.colorScheme = ["light", "dark"].includes(chosen) ? chosen : "";
}

followTheme();
if (airflow) {
  new MutationObserver(followTheme).observe(airflow.documentElement, { attributes: true });
}

// Airflow's iframe may not open tabs, and MLflow refuses to be framed, so the parent opens links.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[target]");
  if (link && airflow) {
    event.preventDefault();
    const { href, rel } = link;
    const target = event.ctrlKey || event.metaKey ? "_blank" : link.target;
    Object.assign(airflow.createElement("a"), { href, rel, target }).click();
  }
});

const SUGGESTIONS = {
  users: (user) => new Option(user.metro_name ?? "", user.user_id),
  restaurants: (place) => new Option(place.city ?? "", place.name ?? place.business_id),
};
let debounce;

async function suggest(input) {
  const kind = input.dataset.suggest;
  const q = input.value;
  const response = await fetch(`api/${kind}?${new URLSearchParams({ q })}`);
  const found = response.ok ? (await response.json())[kind] : [];
  if (q === input.value) input.list.replaceChildren(...found.slice(0, 8).map(SUGGESTIONS[kind]));
}

document.addEventListener("input", ({ target }) => {
  clearTimeout(debounce);
  // Suggestions are optional, so a failed request (as when the page is left) is ignored.
  if (target.dataset.suggest) debounce = setTimeout(() => suggest(target).catch(() => {}), 150);
});
