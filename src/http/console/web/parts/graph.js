// Draws a session's use of resources over time.
import { h } from "../core/dom.js";
import { duration, size } from "../core/format.js";

export const WINDOW_MS = 300_000;
const SHORTEST_MS = 10_000;
const WIDTH = 200;
const HEIGHT = 40;

/** @typedef {"cpu_percent" | "memory_bytes" | "disk_bytes" | "processes"} Measure */
/** @type {Record<Measure, {label: string, floor: number, format: (value: number) => string}>} */
const MEASURES = {
	cpu_percent: { label: "CPU", floor: 100, format: (value) => `${value}%` },
	memory_bytes: { label: "Memory", floor: 1 << 24, format: size },
	disk_bytes: { label: "Disk", floor: 1 << 20, format: size },
	processes: { label: "Processes", floor: 4, format: String },
};

/** @param {Api.Series} series */
const spanOf = ({ time_ms: times }) => Math.max((times.at(-1) ?? 0) - (times[0] ?? 0), SHORTEST_MS);

/**
 * The scale has a floor, so that an idle session's noise does not look like load.
 * @param {Api.Series} series @param {Measure} measure
 */
export function sparkline(series, measure) {
	const top = Math.max(MEASURES[measure].floor, ...series[measure]) * 1.1;
	const end = series.time_ms.at(-1) ?? 0;
	const points = series[measure].map((value, i) => [
		(WIDTH * (1 - (end - series.time_ms[i]) / spanOf(series))).toFixed(1),
		(HEIGHT * (1 - value / top)).toFixed(1),
	]);
	const line = `M${points.join("L")}`;

	return h("svg.graph", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": "true" },
		points.length > 1 && [h("path.area", { d: `${line}V${HEIGHT}H${points[0][0]}z` }), h("path.edge", { d: line })],
	);
}

/** @param {Api.Use} use */
export const graphs = (use) =>
	h("div.graphs",
		/** @type {Measure[]} */ (Object.keys(MEASURES)).map((measure) => {
			const { label, format } = MEASURES[measure];
			const values = use.series[measure];
			return h("figure.card",
				h("figcaption", h("span.muted", label), h("strong", format(use[measure]))),
				sparkline(use.series, measure),
				h("p.muted",
					values.length
						? `Peak ${format(Math.max(...values))} in ${duration(spanOf(use.series))}`
						: "No samples lately",
				),
			);
		}),
	);
