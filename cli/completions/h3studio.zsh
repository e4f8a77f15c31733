#compdef h3studio
_h3studio() {
	local -a lines
	lines=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
	if [[ $lines[1] == :file ]]; then
		compset -P 1 '--*='
		_files
	else
		lines=("${(@)lines//:/\\:}")
		lines=("${(@)${(@)lines%$'\t'}/$'\t'/:}")
		_describe h3studio lines
	fi
}

# This file is either loaded from fpath as the function itself, or sourced.
if [[ $funcstack[1] == _h3studio ]]; then
	_h3studio
else
	compdef _h3studio h3studio
fi
