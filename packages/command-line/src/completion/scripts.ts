// Each script hands the words so far to `__complete`, which answers as cobra does: candidates, then `:0` for
// "offer files" or `:4` for "do not".

const bash = `_kubectl_muster() {
  local typed=\${COMP_LINE:0:COMP_POINT} words line
  read -ra words <<<"$typed"
  [[ $typed == *' ' ]] && words+=('')
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("\${line%%$'\\t'*}") ;;
    esac
  done < <(kubectl-muster __complete "\${words[@]:1}" 2>/dev/null)
}
complete -F _kubectl_muster kubectl-muster
`;

const zsh = `#compdef kubectl-muster
_kubectl_muster() {
  local -a lines
  lines=("\${(@f)$(kubectl-muster __complete "\${(@)words[2,CURRENT]}" 2>/dev/null)}")
  compset -P '-*='
  if [[ $lines[-1] == :0 ]]; then _files; return; fi
  lines=("\${(@)\${(@)lines[1,-2]//:/\\\\:}/$'\\t'/:}")
  _describe kubectl-muster lines
}
compdef _kubectl_muster kubectl-muster
`;

const fish = `function __kubectl_muster
    set -l words (commandline -opc)
    set -e words[1]
    set -l current (commandline -ct)
    set -l flag (string match -r -- '^-[^=]*=' "$current")
    for line in (kubectl-muster __complete $words "$current" 2>/dev/null)
        switch $line
            case :0
                __fish_complete_path "$current"
            case ':*'
            case '*'
                printf '%s%s\\n' "$flag" $line
        end
    end
end
complete -c kubectl-muster -f -a '(__kubectl_muster)'
`;

const kubectl = `#!/bin/sh
exec kubectl-muster __complete "$@"
`;

export const SCRIPTS = { bash, zsh, fish, kubectl } as const;
