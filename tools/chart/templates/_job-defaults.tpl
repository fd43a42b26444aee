{{/* A value of `jobDefaults` as the operator's flag has it. YAML reads an unquoted `off` as false. */}}
{{- define "muster.jobDefaultText" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if eq (toJson .) "false" }}off{{ else }}{{ toJson . }}{{ end }}
{{- end }}

{{/* Takes a form from files/job-defaults.generated.json and a text. Renders what is wrong with the text, or nothing. */}}
{{- define "muster.jobDefaultProblem" -}}
{{- $form := first . }}
{{- $text := last . }}
{{- $isValid := false }}
{{- $why := printf ", not %q" $text }}
{{- if eq $form.type "pattern" }}
{{- $isValid = regexMatch $form.pattern $text }}
{{- else if eq $form.type "rules" }}
{{- $problem := include "muster.failureRulesProblem" . }}
{{- $isValid = not $problem }}
{{- $why = printf ": %s" $problem }}
{{- else if eq $text "off" }}
{{- $isValid = true }}
{{- else if eq $form.type "text" }}
{{- /* The operator counts a character beyond U+FFFF as two. */}}
{{- $counted := regexReplaceAll `[\x{10000}-\x{10FFFF}]` $text "xx" }}
{{- $isValid = and (regexMatch `^\P{Cc}{1,200}$` $counted) (regexMatch `[^\p{Z}\x{FEFF}]` $text) }}
{{- else if regexMatch `^[+-]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|\x{B5}s|\x{3BC}s|ms|s|m|h))+)$` $text }}
{{- /* dateModify parses a Go duration. It adds nothing if that is too long, which one more nanosecond tells from zero. */}}
{{- $epoch := toDate "2006" "2000" }}
{{- $nanoseconds := ((dateModify $text $epoch).Sub $epoch).Nanoseconds }}
{{- $fits := not ((dateModify (printf "%s1ns" $text) $epoch).Equal $epoch) }}
{{- $isValid = and $fits (ge $nanoseconds (int64 $form.leastNanoseconds)) }}
{{- end }}
{{- if not $isValid }}{{ $form.message }}{{ $why }}{{ end }}
{{- end }}

{{- define "muster.failureRulesProblem" -}}
{{- $reasons := (first .).reasons }}
{{- /* On an error, fromYamlArray gives a list of its message, which is then refused as a rule that is no map. */}}
{{- /* Helm reads YAML 1.1, in which these three characters end a line, and a byte order mark can only come first. The operator reads 1.2. */}}
{{- $yaml := regexReplaceAll `^(\s*\n)\x{FEFF}` (regexReplaceAll `[\x{85}\x{2028}\x{2029}]` (last .) "x") "${1}" }}
{{- $rules := fromYamlArray $yaml | default list }}
{{- $problems := list }}
{{- if gt (len $rules) 50 }}{{ $problems = append $problems "it has more than 50 rules" }}{{ end }}
{{- if gt (len (regexReplaceAll `(?s).` (last .) "x")) 16384 }}{{ $problems = append $problems "it is longer than 16384 characters" }}{{ end }}
{{- range $at, $rule := $rules }}
{{- $in := printf "in rule %d," (add1 $at) }}
{{- if not (kindIs "map" $rule) }}
{{- $problems = append $problems "it is no list of maps" }}
{{- else }}
{{- if not (has $rule.action (list "Fail" "Restart" "RestartFree")) }}
{{- $problems = append $problems (printf "%s action must be Fail, Restart or RestartFree" $in) }}
{{- end }}
{{- range $field, $items := omit $rule "action" }}
{{- if not (has $field (list "exitCodes" "reasons" "replicaTypes")) }}
{{- $problems = append $problems (printf "%s %q is not a known field" $in $field) }}
{{- else if not (and (kindIs "slice" $items) $items) }}
{{- $problems = append $problems (printf "%s %s must be a list that is not empty" $in $field) }}
{{- else }}
{{- range $item := $items }}
{{- with include "muster.ruleItemProblem" (list $field $item $reasons) }}
{{- $problems = append $problems (printf "%s %s %s, not %s" $in $field . (toJson $item)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- with $problems }}{{ first . }}{{ end }}
{{- end }}

{{- define "muster.ruleItemProblem" -}}
{{- $field := first . }}
{{- $item := index . 1 }}
{{- if eq $field "reasons" }}
{{- if not (has $item (last .)) }}must be among {{ join ", " (last .) }}{{ end }}
{{- else if eq $field "replicaTypes" }}
{{- /* Helm reads words such as `no` as booleans, where the operator reads them as text. */}}
{{- if not (or (kindIs "string" $item) (kindIs "bool" $item)) }}must be replica types{{ end }}
{{- else }}
{{- $code := kindIs "string" $item | ternary $item (toJson $item) }}
{{- $from := regexFind `^-?[0-9]+` $code }}
{{- $to := trimPrefix $from $code | trimPrefix "-" | default $from }}
{{- if not (and (regexMatch `^-?[0-9]{1,10}(-[0-9]{1,10})?$` $code) (le (atoi $from) (atoi $to))) -}}
must be codes such as 137, or ranges such as "128-255"
{{- end }}
{{- end }}
{{- end }}
