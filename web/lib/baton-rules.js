// What a join needs of rules that predict nothing. The build joins this file and its imports into /baton-rules.js.

export { descriptionOf } from "./description.js";
