// CommonJS, because require() follows NODE_PATH to the packages and import does not.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
	js.configs.recommended,
	{
		languageOptions: { globals: globals.nodeBuiltin },
		rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
	},
	{ files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
];
