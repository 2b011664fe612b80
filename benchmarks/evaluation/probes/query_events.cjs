// Prints the order of calls, states and results in scenarios of retrying, cancelling, pausing and paging.
// Each step waits for a later turn of the event loop, so the number of microtasks does not matter.
const { InfiniteQueryObserver, MutationObserver, QueryClient, QueryObserver, onlineManager } = require(
  require("node:path").resolve("src/index.ts"),
);

const show = (...words) => console.log(words.map((word) => JSON.stringify(word)).join(" "));
const told = (error) => (error instanceof Error ? error.message : error);
const watch = (name, promise) => promise.then((value) => show(name, "gave", value), (error) => show(name, "threw", told(error)));
const state = (client) => client.getQueryCache().getAll().map(({ state }) => [state.status, state.fetchStatus, state.fetchFailureCount, state.data]);
const never = () => new Promise(() => {});

async function settle() {
  for (let turn = 0; turn < 12; turn++) await new Promise((resolve) => setTimeout(resolve, 1));
}

function failing(times, how) {
  let calls = 0;
  return () => {
    show("called", ++calls);
    if (calls > times) return "data";
    if (how === "throws") throw new Error(`failure ${calls}`);
    return Promise.reject(new Error(`failure ${calls}`));
  };
}

const scenarios = {
  async retries(client) {
    for (const how of ["throws", "rejects"]) {
      for (const retry of [false, 1, 3, (count) => count < 2]) {
        watch("fetch", client.fetchQuery([how, String(retry)], failing(2, how), { retry, retryDelay: 0 }));
        show("returned");
        await settle();
      }
    }
  },
  async cancelling(client) {
    watch("fetch", client.fetchQuery(["a"], never));
    const cancelled = client.cancelQueries(["a"]);
    show(state(client));
    await settle();
    await watch("cancel", cancelled);
    watch("retrying", client.fetchQuery(["b"], failing(9), { retry: 9, retryDelay: () => void client.cancelQueries(["b"]) ?? 0 }));
  },
  async pausing(client) {
    onlineManager.setOnline(false);
    watch("online", client.fetchQuery(["a"], failing(0)));
    watch("offline first", client.fetchQuery(["b"], failing(1), { retry: 1, retryDelay: 0, networkMode: "offlineFirst" }));
    await settle();
    show(state(client));
    onlineManager.setOnline(true);
  },
  async swallowing(client) {
    const observer = new QueryObserver(client, { queryKey: ["a"], queryFn: failing(99), retry: false });
    await watch("prefetch", client.prefetchQuery(["a"], failing(99)));
    await watch("prefetch pages", client.prefetchInfiniteQuery(["b"], failing(99)));
    for (const throwOnError of [false, true]) {
      await watch("refetch", observer.refetch({ throwOnError }).then((result) => result.status));
      await watch("refetch all", client.refetchQueries(["a"], {}, { throwOnError }));
      await watch("invalidate", client.invalidateQueries(["a"], { refetchType: "all" }, { throwOnError }));
    }
    await watch("optimistic", observer.fetchOptimistic({ queryKey: ["c"], queryFn: failing(0) }).then((result) => result.data));
  },
  async paging(client) {
    const queryFn = ({ pageParam = 0 }) => (show("page", pageParam), pageParam * 10);
    const getNextPageParam = (_, pages) => (pages.length < 3 ? pages.length : undefined);
    const observer = new InfiniteQueryObserver(client, { queryKey: ["a"], queryFn, getNextPageParam, getPreviousPageParam: () => -1 });
    const next = () => observer.fetchNextPage();
    const steps = [() => observer.refetch(), next, next, next, () => observer.refetch()];
    steps.push(() => observer.refetch({ refetchPage: (_, index) => index === 1 }), () => observer.fetchPreviousPage());
    for (const step of steps) {
      const result = step();
      show("returned");
      await watch("pages", result.then(({ data }) => data));
    }
  },
  async resuming(client) {
    onlineManager.setOnline(false);
    for (const name of ["first", "fails", "last"]) {
      const mutationFn = async () => {
        show("start", name);
        await new Promise((resolve) => setTimeout(resolve, 1));
        show("end", name);
        if (name === "fails") throw new Error(name);
      };
      new MutationObserver(client, { mutationFn }).mutate().catch(() => {});
    }
    await settle();
    onlineManager.setOnline(true);
    await watch("resumed", Promise.all([client.resumePausedMutations(), client.resumePausedMutations()]));
  },
};

async function main() {
  process.on("unhandledRejection", (error) => show("unhandled", told(error)));
  for (const [name, scenario] of Object.entries(scenarios)) {
    show("scenario", name);
    const client = new QueryClient({ logger: { log() {}, warn() {}, error() {} } });
    client.mount();
    await scenario(client);
    await settle();
    show(state(client));
    client.unmount();
  }
}

main().then(() => process.exit(0));
