# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Completion for xroce and xroced. Commands and options come from the programs' own --help.

# Takes compgen's arguments.
_xroce_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_xroce_offer_files() {
	compopt -o filenames 2>/dev/null
	_xroce_offer -f
}

_xroce_offer_interfaces() {
	_xroce_offer -W "$(sed -n 's/^ *\([^ :]*\):.*/\1/p' /proc/net/dev)"
}

# Options count where the help defines them: in the usage, and in the left column of a list.
_xroce_offer_options() {
	_xroce_offer -W "--help $("$@" --help 2>/dev/null |
		sed -nE '/^[Uu]sage:|^ +xroce /p; s/^ +(-[^ ]*( [^ ]+)*).*/ \1/p' |
		grep -oE '[[ ]--?[a-z][a-z-]*' | cut -c2- | grep -vx -- --help | sort -u)"
}

# Whatever follows the options is a command line of its own. Takes the program, the index of the
# first option, and what to offer for an operand that comes before the command.
_xroce_command_line() {
	local i offer_operand=$3

	for ((i = $2; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--) ((i++)) && break ;;
		--private | --quiet) ;;
		--*) ((i++)) ;;
		-*) ;;
		*)
			[[ $offer_operand ]] || break
			offer_operand=
			;;
		esac
	done
	if ((i > COMP_CWORD)); then
		_xroce_offer_value "$1"
	elif ((i == COMP_CWORD)) && [[ ${COMP_WORDS[i]} == -* ]]; then
		_xroce_offer_options "$1" "${COMP_WORDS[1]}"
	elif [[ $offer_operand ]]; then
		"$offer_operand" "$1"
	elif [[ ${COMP_WORDS[1]} == lab && ! ${COMP_WORDS[2]} =~ ^(run|exec)$ ]]; then
		return
	elif declare -F _command_offset >/dev/null; then
		_command_offset "$i"
	elif ((i == COMP_CWORD)); then
		_xroce_offer -c
	else
		_xroce_offer_files
	fi
}

_xroce_offer_value() {
	case ${COMP_WORDS[COMP_CWORD - 1]} in
	--report) _xroce_offer_files ;;
	--name) _xroce_offer -W "$("$1" lab list 2>/dev/null | awk 'NR > 1 { print $1 }')" ;;
	esac
}

_xroce_offer_hosts() {
	_xroce_offer -W "$("$1" lab list 2>/dev/null |
		awk 'NR > 1 { while (last < $2) print "h" ++last }')"
}

_xroce_lab() {
	if ((COMP_CWORD == 2)) && [[ ${COMP_WORDS[2]} != -* ]]; then
		_xroce_offer -W "run exec up list down"
	elif ((COMP_CWORD == 2)); then
		_xroce_offer_options "$1" lab
	elif [[ ${COMP_WORDS[2]} == exec ]]; then
		_xroce_command_line "$1" 3 _xroce_offer_hosts
	else
		_xroce_command_line "$1" 3 true
	fi
}

_xroce() {
	local program=${1/#\~\//$HOME/} word=$2 previous=$3 command=${COMP_WORDS[1]}

	if ((COMP_CWORD == 1)) && [[ $word == -* ]]; then
		_xroce_offer_options "$program"
	elif ((COMP_CWORD == 1)); then
		_xroce_offer -W "$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p')"
	elif [[ $command == run ]]; then
		_xroce_command_line "$program" 2
	elif [[ $command == lab ]]; then
		_xroce_lab "$program"
	elif [[ $word == -* ]]; then
		_xroce_offer_options "$program" "$command"
	elif [[ $command == verify || $command/$previous == capture/-w ]]; then
		_xroce_offer_files
	elif [[ $command =~ ^(attach|detach|status|doctor)$ && $previous != --peer ]]; then
		_xroce_offer_interfaces
	fi
}

_xroced() {
	local program=${1/#\~\//$HOME/} word=$2 previous=$3

	if [[ $previous == --mode ]]; then
		_xroce_offer -W "native generic"
	elif [[ $previous == --link ]]; then
		_xroce_offer -W "xdp udp"
	elif [[ $previous == --group ]]; then
		_xroce_offer -g
	elif [[ $word == -* ]]; then
		_xroce_offer_options "$program"
	elif [[ $previous != -* || $previous == --busy-poll || $previous == --no-batch ]]; then
		_xroce_offer_interfaces
	fi
}

complete -F _xroce xroce
complete -F _xroced xroced
