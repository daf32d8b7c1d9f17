# Turns the Markdown of our manual into a man page: awk -v title=NAME -v section=N -v version=V -v summary=TEXT FILE...
#
# The manual's tables are far wider than a terminal, so each row becomes a tagged paragraph. The first heading of each
# file is dropped; `lead` is the heading that takes its place.

function replace(text, old, new,    done, at) {
	for (done = ""; (at = index(text, old)) > 0; text = substr(text, at + length(old)))
		done = done substr(text, 1, at - 1) new
	return done text
}

function escape(text) {
	text = replace(replace(text, "\\", "\\e"), "-", "\\-")
	return replace(replace(replace(text, "'", "\\(aq"), "~", "\\(ti"), "^", "\\(ha")
}

# A link keeps its text, and names its page if that is another.
function unlink(text,    link, label, page, done) {
	for (done = ""; match(text, /\[[^][]*\]\([^) ]*\)/); text = substr(text, RSTART + RLENGTH)) {
		link = substr(text, RSTART, RLENGTH)
		label = substr(link, 2, index(link, "](") - 2)
		page = substr(link, length(label) + 4)
		sub(/[#)].*/, "", page)
		done = done substr(text, 1, RSTART - 1) label (page == "" || page == label ? "" : " (" page ")")
	}
	return done text
}

function embolden(text, mark,    parts, count, i, done) {
	count = split(text, parts, mark)
	for (i = 1; i <= count; i++)
		done = done (i % 2 ? parts[i] : "\\fB" parts[i] "\\fP")
	return done
}

function inline(text) {
	return "\\&" embolden(escape(unlink(text)), "`")
}

function flush() {
	if (paragraph != "")
		print opening "\n" inline(paragraph)
	if (in_example)
		print ".EE\n.RE"
	paragraph = ""
	in_example = 0
}

function example(line) {
	if (!in_example) {
		flush()
		print ".PP\n.RS 4\n.EX"
		in_example = 1
	}
	print "\\&" replace(escape(line), "`", "\\(ga")
}

function split_row(line, cells,    count, i) {
	count = split(replace(line, "\\|", "\001"), cells, "|") - 2
	for (i = 1; i <= count; i++) {
		cells[i] = replace(cells[i + 1], "\001", "|")
		gsub(/^ +| +$/, "", cells[i])
	}
	return count
}

# The tag is the first cell, or the first two where a table groups keys by section. A cell named "meaning" comes first.
function row(line,    cells, count, first, i, text) {
	count = split_row(line, cells)
	first = headings[1] == "section" ? 3 : 2
	if (cells[1] != "")
		tag = cells[1]
	print ".TP\n" inline(first == 3 ? "[" tag "] " cells[2] : tag)
	for (i = first; i <= count; i++)
		if (cells[i] != "" && (i == first && i == count || headings[i] == "meaning"))
			print inline(cells[i]) "\n.br"
	for (i = first; i <= count && count > first; i++)
		if (cells[i] != "" && headings[i] != "meaning")
			print "\\fI" escape(headings[i]) ":\\fP " inline(cells[i]) "\n.br"
}

BEGIN {
	printf ".TH \"%s\" %s \"\" \"ephrun %s\" \"ephrun manual\"\n.nr HY 0\n.nh\n.ad l\n", escape(toupper(title)), section, version
	print ".SH NAME\n" escape(title) " \\- " escape(summary)
}

/^```/ { flush(); fenced = !fenced; next }
fenced { example($0); next }
/^<!--/ { next }
/^# / { flush(); if (lead != "") print ".SH " lead; next }
/^## / { flush(); print ".SH \"" escape(toupper(substr($0, 4))) "\""; next }
/^### / { flush(); print ".SS \"" escape(substr($0, 5)) "\""; next }
/^\|-/ { next }
/^\|/ { flush(); if (in_table++) row($0); else split_row($0, headings); next }
{ in_table = 0 }
/^$/ { flush(); next }
/^    / && paragraph == "" { example(substr($0, 5)); next }
/^- / { flush(); opening = ".IP \\(bu 2"; paragraph = substr($0, 3); next }
paragraph == "" { flush(); opening = ".PP"; paragraph = $0; next }
{ sub(/^ +/, ""); paragraph = paragraph " " $0 }
END { flush() }
