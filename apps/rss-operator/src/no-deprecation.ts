// A dependency of client-node loads `punycode`, for which Deno and newer Nodes print a warning on every run.
// It is a module of its own because it has to run before that import.
process.noDeprecation = true;
