/** Parts of frameworks' messages that are the same whatever went wrong, and would crowd out the rest. */
const STANDARD_PARTS = [
  // The path at which Gloo was compiled
  /\[[^\s[\]]{0,300}gloo\/[^\s[\]]{1,100}\] /,
  / This is typically caused by a remote worker .*/,
  / If reserved (?:but unallocated )?memory is .*/,
  /This most likely indicates that another task died.{0,200}absl::Status: /,
  / \[type\.googleapis\.com\/.*/,
  / \[Op:\w{1,200}\].*/,
  /(?<=^|: )tensorflow\.python\.framework\.errors_impl\./,
];

/** The message without a framework's standard advice and build paths. */
export function shorten(message: string): string {
  return STANDARD_PARTS.reduce((text, part) => text.replace(part, ''), message);
}
