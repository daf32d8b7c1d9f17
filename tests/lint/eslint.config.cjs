// CommonJS, because require() follows NODE_PATH to the packages and import does not.
const js = require("@eslint/js");
const globals = require("globals");

const CONSOLE = "src/http/console/**";
const MARKUP_SINKS = [
	"innerHTML",
	"outerHTML",
	"insertAdjacentHTML",
	"setHTMLUnsafe",
	"createContextualFragment",
	"srcdoc",
];

module.exports = [
	js.configs.recommended,
	{ rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
	{ ignores: [CONSOLE], languageOptions: { globals: globals.nodeBuiltin } },
	{ files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
	// The console's tests have functions that run in the page.
	{ files: [`${CONSOLE}/*.js`, "tests/console/*.mjs"], languageOptions: { globals: globals.browser } },
	{
		files: [`${CONSOLE}/*.js`],
		rules: {
			"max-len": ["error", { code: 120, tabWidth: 4 }],
			"no-eval": "error",
			"no-implied-eval": "error",
			"no-new-func": "error",
			"no-restricted-globals": ["error", "event", "name", "open", "origin", "status", "top"],
			"no-restricted-properties": [
				"error",
				...MARKUP_SINKS.map((property) => ({ property, message: "Make nodes with h() of core/dom.js." })),
			],
		},
	},
];
