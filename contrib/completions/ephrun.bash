# shellcheck shell=bash
# Completion of ephrun for bash-completion. The program itself says what fits: see src/cli/complete.h.

_ephrun() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword lines word
	_init_completion -n =: || return

	local typed=("${words[@]:1:cword}")
	mapfile -t lines < <("${words[0]/#\~/$HOME}" --complete "${typed[@]/#\~/$HOME}" 2>/dev/null)
	case ${lines[0]-} in
	words)
		# Readline replaces only what follows the last of its own separators.
		local kept=${cur%"${cur##*["${COMP_WORDBREAKS//[^=:]/}"]}"}
		for word in "${lines[@]:1}"; do
			word=${word%%$'\t'*}
			COMPREPLY+=("${word#"$kept"}")
		done
		;;
	files | directories)
		[[ $cur != --*=* ]] || cur=${cur#*=}
		if [[ ${lines[0]} == files ]]; then _filedir; else _filedir -d; fi
		;;
	command\ *)
		# COMP_WORDS is split at those separators too, so the command is found by counting characters.
		local offset=0 rest
		printf -v rest %s "${words[@]:0:cword-${lines[0]#* }}"
		while [[ $rest ]] && ((offset < COMP_CWORD)); do rest=${rest:${#COMP_WORDS[offset++]}}; done
		_command_offset "$offset"
		;;
	esac
}

complete -F _ephrun ephrun
