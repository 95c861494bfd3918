// The routes and the navigation's entries, from navigation.json.

import { isAdmin } from "./store.js";

const navigation = JSON.parse(document.querySelector(".shell").dataset.navigation);

export const ROUTES = navigation.routes;

// This only hides pages. The API decides what a person may see.
const isMine = ({ adminOnly }) => !adminOnly || isAdmin();

export const myPlaces = () => navigation.places.filter(isMine);

export const isCurrent = (href) => `${location.pathname}/`.startsWith(`${href}/`);

export const mayBeHere = () =>
  navigation.places.filter(({ href }) => isCurrent(href)).every(isMine);
