import { Store } from "../lib/store";

const themes = ["system", "light", "dark"] as const;
const storageKey = "theme";

export const theme = new Store(themes.find((name) => name === localStorage.getItem(storageKey)) ?? "system");

export function applyTheme(): void {
  document.documentElement.dataset.theme = theme.value;
}

export function nextTheme(): void {
  theme.set(themes[themes.indexOf(theme.value) + 1] ?? "system");
  localStorage.setItem(storageKey, theme.value);
  applyTheme();
}
