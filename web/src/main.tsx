import { render } from "preact";

import { isWellFormed, setToken, tokenInLink } from "./api/session";
import { reloadAll } from "./lib/resource";
import { followAddress, href, route } from "./lib/router";
import { App } from "./shell/App";
import { applyTheme } from "./shell/theme";
import "./styles/index.css";

/** Takes the token out of the address, so that it is not bookmarked or shown on a shared screen. */
function takeTokenFromAddress(): boolean {
  const value = tokenInLink(location.hash);
  if (value === undefined) return false;
  history.replaceState(null, "", href(...route.value));
  if (isWellFormed(value)) setToken(value);
  return true;
}

applyTheme();
takeTokenFromAddress();
addEventListener("hashchange", () => {
  if (takeTokenFromAddress()) reloadAll();
  else void followAddress();
});
render(<App />, document.body);
