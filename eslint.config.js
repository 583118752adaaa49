import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/", "**/dist/", "**/vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-restricted-syntax": [
        "error",
        {
          selector:
            "AssignmentExpression:matches([left.name=/^on/], [left.property.name=/^on[a-z]/]) > " +
            "ArrowFunctionExpression > :matches(LogicalExpression, CallExpression[callee.property.name='delete']).body",
          message: "A handler that returns false cancels its event. Give it a block as its body.",
        },
      ],
      "no-unused-vars": ["error", { ignoreRestSiblings: true }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { ignores: ["web/**"], languageOptions: { globals: globals.node } },
  {
    // Tests keep what they share between `page.evaluate` calls on the page's global object.
    files: ["tests/browser/**"],
    languageOptions: { globals: { baton: "readonly", room: "writable", seen: "writable" } },
    rules: {
      "no-restricted-properties": ["error", { object: "t", property: "after", message: "Use the harness's `atEnd`." }],
    },
  },
];
