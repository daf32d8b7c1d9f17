// For `node --import`. The conformance suite imports fs.globSync, which Node 20 lacks, for a command that we do not run.
import fs from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

const WITH_GLOB = 'data:text/javascript,export * from "node:fs"; export const globSync = undefined;';

export function resolve(specifier, context, next) {
	const wanted = specifier === "fs" && context.parentURL?.includes("/conformance/");
	return wanted ? { url: WITH_GLOB, shortCircuit: true } : next(specifier, context);
}

if (isMainThread && !fs.globSync) register(import.meta.url);
