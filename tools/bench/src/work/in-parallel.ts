const WIDTH = 16;

export async function inParallel<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const waiting = items.values();
  await Promise.all(
    Array.from({ length: WIDTH }, async () => {
      for (const item of waiting) await work(item);
    }),
  );
}
