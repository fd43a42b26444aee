import { type Labels, TRAINJOB_PODS } from '@muster/labels';

/** Every child has the label that the pods have, so that the watches need not show every object of their kind. */
export const WATCH_LABELS: Labels = TRAINJOB_PODS;
