// What the `link` option needs. The build joins this file and its imports into /baton-link.js.

export { Degraded } from "./degraded.js";
