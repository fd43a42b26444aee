import { parseDuration } from '@muster/kubernetes-api';

/** One flag, whose value is a `T`. */
export interface Flag<T = unknown> {
  readonly help: string;
  /** Stands for the value in the help. A flag without one is a switch, which takes no separate value. */
  readonly placeholder: string | undefined;
  /** Completes "must be ...". */
  readonly allowed: string;
  /** The value when the flag is not given. */
  readonly default: T;
  /** The default as a user would write it. */
  readonly defaultText?: string | undefined;
  readonly choices?: readonly string[] | undefined;
  /** Undefined refuses the text. `earlier` is what the same flag gave further left. */
  read(text: string, earlier: T | undefined): T | undefined;
}

/** Flags by name, without dashes. */
export type FlagSpecs = Readonly<Record<string, Flag>>;

export type FlagValues<Specs extends FlagSpecs> = { readonly [Name in keyof Specs]: Specs[Name]['default'] };

export interface FlagOptions<Default> {
  readonly help: string;
  readonly default?: Default;
  readonly placeholder?: string;
}

export interface FlagRange {
  readonly min?: number;
  readonly max?: number;
}

/** A flag with no default may be undefined. */
export type FlagOf<T, Default> = Flag<T | (undefined extends NoInfer<Default> ? undefined : never)>;

type Reader<T> = Pick<Flag<T>, 'placeholder' | 'allowed' | 'choices' | 'read'>;

function define<T, Default>(
  options: FlagOptions<Default>,
  reader: Reader<T>,
  fallback: unknown = options.default,
) {
  const shown = options.default === false ? '' : String(options.default ?? '');
  return {
    ...reader,
    help: options.help,
    placeholder: reader.placeholder && (options.placeholder ?? reader.placeholder),
    default: fallback,
    defaultText: shown || undefined,
  } as FlagOf<T, Default>;
}

const TRUE = ['1', 't', 'T', 'true', 'True', 'TRUE'];
const FALSE = ['0', 'f', 'F', 'false', 'False', 'FALSE'];

const booleans: Reader<boolean> = {
  placeholder: undefined,
  allowed: 'true or false',
  read: (text) => (TRUE.includes(text) ? true : FALSE.includes(text) ? false : undefined),
};

const strings: Reader<string> = { placeholder: 'string', allowed: 'a string', read: (text) => text };

function numbers(kind: 'integer' | 'number', { min, max }: FlagRange): Reader<number> {
  const form = kind === 'integer' ? /^[+-]?\d+$/ : /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
  const bounds = [
    min === undefined ? [] : `at least ${min}`,
    max === undefined ? [] : `at most ${max}`,
  ].flat();
  return {
    placeholder: kind,
    allowed:
      (kind === 'integer' ? 'an integer' : 'a number') + (bounds.length ? ` of ${bounds.join(' and ')}` : ''),
    read(text) {
      const value = Number(text);
      const fits = value >= (min ?? Number.MIN_SAFE_INTEGER) && value <= (max ?? Number.MAX_SAFE_INTEGER);
      return form.test(text) && fits ? value : undefined;
    },
  };
}

function oneOf<Choice extends string>(choices: readonly Choice[]): Reader<Choice> {
  return {
    placeholder: 'name',
    allowed: `one of ${choices.join(', ')}`,
    choices,
    read: (text) => choices.find((choice) => choice.toLowerCase() === text.toLowerCase()),
  };
}

/** Describes flags for `parseFlags` and `helpText`. When a flag is repeated the last one wins, except for a list. */
export const flag = {
  string<D extends string | undefined = undefined>(options: FlagOptions<D>): FlagOf<string, D> {
    return define(options, strings);
  },

  boolean<D extends boolean | undefined = undefined>(options: FlagOptions<D>): FlagOf<boolean, D> {
    return define(options, booleans);
  },

  integer<D extends number | undefined = undefined>(options: FlagOptions<D> & FlagRange): FlagOf<number, D> {
    return define(options, numbers('integer', options));
  },

  number<D extends number | undefined = undefined>(options: FlagOptions<D> & FlagRange): FlagOf<number, D> {
    return define(options, numbers('number', options));
  },

  /** Matched in any case, and returned as spelt in `choices`. */
  choice<const Choice extends string, D extends NoInfer<Choice> | undefined = undefined>(
    options: FlagOptions<D> & { readonly choices: readonly Choice[] },
  ): FlagOf<Choice, D> {
    return define(options, oneOf(options.choices));
  },

  /** Repeatable. What is given replaces the default. */
  list<const Item extends string = string, D extends readonly NoInfer<Item>[] | undefined = undefined>(
    options: FlagOptions<D> & { readonly choices?: readonly Item[] },
  ): FlagOf<readonly NoInfer<Item>[], D> {
    const items = options.choices ? oneOf(options.choices) : (strings as Reader<Item>);
    return define<readonly Item[], D>(
      { ...options, help: `${options.help} May be repeated.` },
      {
        ...items,
        read(text, earlier = []) {
          const item = items.read(text, undefined);
          return item === undefined ? undefined : [...earlier, item];
        },
      },
    );
  },

  /** The value is in milliseconds and never negative. The default is written as on the command line. */
  duration<D extends string | undefined = undefined>(options: FlagOptions<D>): FlagOf<number, D> {
    const read = (text: string): number | undefined => {
      const ms = parseDuration(text);
      return ms !== undefined && ms >= 0 ? ms : undefined;
    };
    const fallback = options.default === undefined ? undefined : read(options.default);
    if (options.default !== undefined && fallback === undefined) {
      throw new RangeError(`the default ${JSON.stringify(options.default)} is not a duration`);
    }
    const allowed = 'a duration such as 500ms, 90s or 1h30m';
    return define(options, { placeholder: 'duration', allowed, read }, fallback);
  },

  /** Any other form. `read` returns undefined to refuse, and `allowed` completes "must be ...". */
  custom<T, D extends NoInfer<T> | undefined = undefined>(
    options: FlagOptions<D> & { readonly allowed: string; readonly read: (text: string) => T | undefined },
  ): FlagOf<T, D> {
    return define(options, {
      placeholder: 'value',
      allowed: options.allowed,
      read: (text) => options.read(text),
    });
  },

  /** Keeps an existing command line working. The value only says whether the flag was given. */
  ignored(options: { readonly help?: string; readonly boolean?: boolean } = {}): Flag<true | undefined> {
    return define<true, undefined>(
      { help: options.help ?? 'Accepted and ignored.' },
      { placeholder: options.boolean ? undefined : 'value', allowed: 'anything', read: () => true },
    );
  },
};
