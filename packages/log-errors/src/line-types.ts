const PROGRESS =
  /\b(?:(?:global_)?step|epoch|iter|iteration|batch|(?:train_)?loss)\W{1,4}\d|\d%\||\d ?(?:it\/s|s\/it|m?s\/step)\b/i;

/** What frameworks print around a failure or on the way out, whatever the cause. */
const BOILERPLATE = [
  // Python
  /^(?:During handling of the above exception|The above exception was the direct cause|Exception ignored )/,
  /^Traceback \(most recent call last\):$|resource_tracker: There appear to be|^warnings\.warn\(/,
  // PyTorch and NCCL
  /^frame #\d|^Exception raised from | NCCL INFO |destroy_process_group\(\) was not called/,
  /^(?:CUDA kernel errors might be|For debugging consider passing|Compile with `TORCH_USE_CUDA_DSA`|Search for `cuda)/,
  /pytorch\.org\/docs\/stable\/elastic\/errors|Terminating process \d+ via signal|^Setting OMP_NUM_THREADS environment/,
  /^terminate called (?:without an active exception|recursively)/,
  // JAX, and Abseil's stack traces
  /^For simplicity, JAX has removed|^\*\*\* Check failure stack trace|^@ +0x[\da-f]/,
  // Open MPI
  /ORTE_ERROR_LOG|more process(?:es have| has) sent help message|^\[\S+\] Set MCA parameter/,
  // Weights & Biases prints dozens of lines when a process exits, and Hydra one.
  /^wandb:(?! ERROR)|^Set the environment variable HYDRA_FULL_ERROR/,
];

/** Whether a line looks like a training loop's report of its progress. */
export function isProgress(text: string): boolean {
  return PROGRESS.test(text);
}

/** Whether a line has a letter or a digit, and is not a framework's boilerplate. */
export function saysSomething(text: string): boolean {
  const trimmed = text.trimStart();
  return /[\p{L}\p{N}]/u.test(trimmed) && !BOILERPLATE.some((pattern) => pattern.test(trimmed));
}
