/** Lines and columns count from 1. A problem with a whole file has neither. */
export interface SourceLocation {
  readonly file: string;
  readonly line?: number;
  readonly column?: number;
}

/** `object` and `message` repeat the user's text, and may hold anything. */
export interface Problem extends SourceLocation {
  readonly severity: 'error' | 'warning';
  /** Such as `PyTorchJob mnist`. */
  readonly object?: string;
  readonly path?: string;
  readonly message: string;
}

/** In the form that editors and CI systems turn into a link. */
export function formatProblem({ file, line, column, severity, object, path, message }: Problem): string {
  const location = [file, line, column].filter((part) => part !== undefined).join(':');
  return [location, severity, object, path, message].filter(Boolean).join(': ');
}

/** A file that cannot be read as manifests. */
export class ManifestError extends Error {
  override readonly name = 'ManifestError';
  readonly problem: Problem;

  constructor(location: SourceLocation, message: string) {
    const problem: Problem = { ...location, severity: 'error', message };
    super(formatProblem(problem));
    this.problem = problem;
  }
}
