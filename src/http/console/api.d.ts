// What the console reads of the operations' results, which docs/commands.md gives in full.

declare namespace Api {
	interface Failure {
		code: string;
		message: string;
		hint?: string;
		conflicts?: Conflict[];
		paths?: string[];
		check?: Check;
	}
	interface Check {
		commands: string[];
		exit_code: number;
		timed_out: boolean;
		output: string;
	}
	interface Conflict {
		path: string;
		kind: string;
		message: string;
	}
	interface Change {
		path: string;
		kind: string;
		type: string;
		from?: string;
		host_runs?: boolean;
	}
	interface Overlap {
		path: string;
		with: string;
		session?: string;
		revision?: number;
		collides: boolean;
	}
	interface Port {
		port: number;
		addresses: string[];
		url?: string;
	}
	interface Share {
		id: string;
		url: string;
		sandbox_id: string;
		session: string;
		port: number;
		state: string;
		encrypted: boolean;
		guessable: boolean;
		expires_ms?: number;
	}
	interface Blocked {
		host?: string;
		port?: number;
		message: string;
		rule?: string;
		time_ms: number;
	}
	interface Sandbox {
		id: string;
		checkout?: string;
		name?: string;
		sessions?: number;
	}
	interface Session {
		name: string;
		state: string;
		network?: string;
		allow?: string[];
		isolation?: string;
		node?: string;
		unreachable?: boolean;
		created_ms: number;
		base_revision: number;
		changes?: number;
		overlaps?: Overlap[];
		publishing?: string;
		disk_bytes: number;
		ports?: Port[];
		closed_ms?: number;
		closed_as?: string;
		expires_ms?: number;
	}
	interface Status {
		changes: Change[];
		skipped: { path: string; reason: string }[];
		conflicts: Conflict[];
		overlaps?: Overlap[];
	}
	interface Diff {
		patch: string;
		sha256?: string;
		changes: Change[];
	}
	interface Applied {
		changes: Change[];
		conflicts: Conflict[];
		saved?: string;
	}
	interface Command {
		id: string;
		argv: string[];
		state: string;
		started_ms: number;
		ended_ms?: number;
		exit_code?: number;
		timed_out?: boolean;
	}
	interface Series {
		time_ms: number[];
		cpu_percent: number[];
		memory_bytes: number[];
		disk_bytes: number[];
		processes: number[];
	}
	interface Use {
		cpu_percent: number;
		memory_bytes: number;
		disk_bytes: number;
		processes: number;
		series: Series;
	}
	interface Revision {
		revision: number;
		kind: string;
		session?: string;
		message?: string;
		time_ms: number;
	}
	interface BlameRange {
		start: number;
		end: number;
		kind: string;
		session?: string;
		revision?: number;
		time_ms?: number;
	}
	interface Entry {
		name: string;
		type: string;
		size: number;
	}
	interface Layer {
		id: number;
		bytes: number;
		held_by: string[];
		sessions: string[];
		session_count: number;
	}
	interface Spending {
		input_tokens: number;
		output_tokens: number;
		cost_usd_micros: number;
	}
	interface Mission {
		id: string;
		status: string;
		reason?: string;
		detail?: string;
		hint?: string;
		title: string;
		agent: string;
		model?: string;
		slug?: string;
		track?: string;
		session: string;
		sandbox_id: string;
		created_ms: number;
		updated_ms: number;
		turns: number;
		messages_waiting?: number;
		revision?: number;
		usage?: Spending;
	}
	interface MissionEvent {
		time_ms: number;
		type: string;
		text?: string;
		role?: string;
		tool?: string;
		failed?: boolean;
		status?: string;
		reason?: string;
	}
	interface Grant {
		merge_authority: string;
		budget_tokens: number;
		budget_usd_millis: number;
		parallel_missions: number;
		repositories: string[];
	}
	interface Project {
		slug: string;
		objective: string;
		mode: string;
		blocker?: string;
		next_action?: string;
		sandbox_id: string;
		grant: Grant;
		usage: Spending;
		counts: Record<"tasks" | "satisfied" | "awaiting_review" | "active" | "needs_you" | "open_decisions", number>;
	}
	interface Decision {
		id: string;
		at: string;
		status: string;
		question: string;
		rationale?: string;
		answer?: string;
	}
	interface Delivery {
		id: number;
		time_ms: number;
		from: string;
		mission_id?: string;
		text: string;
	}
	interface Profile {
		name: string;
		installed: boolean;
	}
	interface Track {
		task_key: string;
		title: string;
		state: string;
		acceptance_command?: string;
		depends_on: string[];
		attempts: number;
		mission_id?: string;
		verifying: boolean;
		problem?: string;
		receipt?: { revision: number; passed: boolean; exit_code: number; time_ms: number };
	}

	interface Results {
		allow: { blocked: Blocked[] };
		apply: Applied;
		blame: { ranges: BlameRange[]; content: string };
		cgroup: Use;
		"command.read": {
			status: string;
			output: string;
			start_offset: number;
			end_offset: number;
			total_lines: number;
		};
		conflicts: { conflicts: Conflict[] };
		console: { url: string };
		diff: Diff;
		discard: {};
		events: { events: { id: number; session?: string }[] };
		"file.list": { entries: Entry[]; next_after?: string };
		gc: { sessions: string[]; layers: number };
		history: { revisions: (Revision & { files: number; applied: boolean })[] };
		kill: {};
		layers: { revision: number; layers: Layer[]; omitted: number };
		ls: { sessions: Session[] };
		"mission.cancel": {};
		"mission.logs": { events: MissionEvent[]; cursor: number; more: boolean };
		"mission.ls": { missions: Mission[]; next_after?: string };
		"mission.resume": {};
		"mission.send": {};
		"mission.show": { mission: Mission };
		"mission.start": { mission: Mission };
		pause: {};
		port: {};
		profiles: { profiles: Profile[] };
		"project.answer": {};
		"project.decisions": { decisions: Decision[]; next_after?: string };
		"project.grant": {};
		"project.log": { deliveries: Delivery[]; cursor: number; more: boolean };
		"project.ls": { projects: Project[]; next_after?: string };
		"project.say": {};
		"project.show": { project: Project; controller?: { state: string } };
		"project.status": {};
		"project.tasks": { tasks: Track[]; next_after?: string };
		"project.verify": {};
		ps: { commands: Command[] };
		publish: { revision: number; changes: Change[]; closed: boolean; applied?: Applied; apply_error?: Failure };
		resources: { sessions: (Use & { name: string })[] };
		restore: {};
		resume: {};
		"sandbox.ls": { sandboxes: Sandbox[] };
		"share.create": {};
		"share.ls": { shares: Share[]; domain?: string };
		"share.rm": {};
		show: Revision & Diff & { commands: Command[]; check?: Check; not_kept: Change[] };
		squash: { layers_before: number; layers_after: number };
		status: Status;
		"token.ls": { tokens: { id: string; created_ms: number; expires_ms?: number }[] };
		"token.rm": {};
		undo: { revision?: number };
		update: { conflicts?: Conflict[]; saved?: string };
	}
	type Name = keyof Results;
	type Result<N extends Name> = Results[N] & { warnings?: string[] };
	type Params = Record<string, unknown>;
}
