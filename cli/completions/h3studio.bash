# Completes h3studio in bash.
_h3studio() {
	local words=() word line i
	# bash cuts words at = and :, and replaces only the last piece.
	for ((i = 1; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if ((i > 1)) && [[ $word == [=:] || ${COMP_WORDS[i - 1]} == [=:] ]]; then
			words[${#words[@]} - 1]+=$word
		else
			words+=("$word")
		fi
	done
	word=${words[${#words[@]} - 1]}
	COMPREPLY=()
	while IFS=$'\t' read -r line _; do
		if [[ $line == :file ]]; then
			return # with no reply, bash offers files
		fi
		printf -v line %q "${line#"${word%"$2"}"}"
		COMPREPLY+=("$line")
	done < <("${1/#\~\//$HOME/}" __complete "${words[@]}" 2>/dev/null)
	compopt +o default 2>/dev/null # macOS's bash 3 has no compopt
	return 0
}
complete -o default -F _h3studio h3studio
