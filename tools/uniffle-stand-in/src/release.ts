export const RELEASES = ['0.8', '0.9', '0.10'] as const;

export type Release = (typeof RELEASES)[number];
