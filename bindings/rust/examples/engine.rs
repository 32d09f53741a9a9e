//! A toy engine. Try `pertoken run -- target/debug/examples/engine`.

use std::hint::black_box;
use std::io::{self, Read};
use std::thread;

use pertoken::{site, span, BufferTimes, Count, Counter, Histogram, Lane, Phase, Queue};
use pertoken::{ReadSource, ReadTracker, Request, Role};

static FUSIONS: Counter = Counter::new("planner_fusions");
static TILES: Histogram = Histogram::new("autotune_tile_size");

fn work(rounds: u64) {
    black_box((0..rounds).map(black_box).sum::<u64>());
}

fn forward(experts: ReadTracker, queue: Queue) -> Result<(), pertoken::Error> {
    let ticket = experts.ticket(0, 0, ReadSource::Demand, 4096, Some(7));
    let watcher = ticket.clone();
    thread::spawn(move || ticket.measure(|| io::repeat(0).read(&mut [0; 4096])));

    let submission = {
        let _span = span!(Encode, "build graph");
        Count::DISPATCHES.add(2);
        FUSIONS.inc();
        TILES.record(32);
        pertoken::ops_wanted().then(|| queue.submitted())
    };
    watcher.wait();
    {
        let mut span = span!(Op, "matmul");
        work(200_000);
        span.lap(site!(Op, "softmax"));
        work(20_000);
    }
    let _span = span!(Sync, "wait for queue");
    // A real engine reads these ticks back from its device.
    let times = BufferTimes::new(&["rope", "norm"], &[100, 700, 800, 900]).ns_per_tick(1.0);
    submission.map_or(Ok(()), |submission| submission.report(&times))
}

fn main() -> Result<(), pertoken::Error> {
    let lane = Lane::new("toy-rust", Role::Main);
    lane.set("threads", 1);
    let experts = ReadTracker::register("experts", 1, &[])?;
    let queue = Queue::new("toy device", "compute");

    let request = Request::begin(lane);
    request.set_slot(2);
    request.set_prompt(4, 12, 0);
    for (phase, input_tokens) in [(Phase::Prefill, 12)].into_iter().chain([(Phase::Decode, 1); 8]) {
        let step = lane.step(phase, input_tokens, 1);
        request.join(step.id());
        forward(experts, queue)?;
        let _span = span!(Sample, "greedy");
        work(10_000);
        request.add_tokens(1);
    }
    request.end(pertoken::Ending::Length);
    println!("{} fusions", FUSIONS.value());
    Ok(())
}
