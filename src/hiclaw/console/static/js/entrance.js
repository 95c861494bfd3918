// The two pages that need no session: login and invitation.

import { post } from "./lib/api.js";
import { onSubmit, repeatedPassword } from "./lib/forms.js";

function destination() {
  const asked = new URLSearchParams(location.search).get("next") ?? "/";
  const url = URL.parse(asked, location.origin);
  return url?.origin === location.origin ? url.href : "/";
}

function acceptInvitation(values) {
  const token = location.hash.slice(1);
  if (!token) throw new Error("This link is incomplete. Open the whole link that you were sent.");
  return post("/login/invitation", { token, password: repeatedPassword(values) });
}

const form = document.querySelector("form");
onSubmit(form, async (values) => {
  await (form.id === "login" ? post("/login", values) : acceptInvitation(values));
  location.replace(destination());
});
