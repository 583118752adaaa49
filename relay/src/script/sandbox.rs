//! One QuickJS runtime. It has the language and a few of the web's globals, and no way to a file or a socket.

use std::sync::{Arc, Mutex};

use baton_internal::rules::fatal;
use baton_internal::{Code, Error, Result, Value, script};
use rquickjs::{Coerced, Context, Ctx, Exception, Function, Module, Object, Runtime, TypedArray};

use super::convert::{self, bytes_of, from_js, to_js};
use super::loader::Modules;
use crate::budget::{HOOK_TIME, Overruns, Stopwatch};
use crate::modules::Program;

/// `web/lib/sandbox.js` and its imports. Its name is the one that `script.js` leaves out of traces.
const LIBRARY: (&str, &str) = ("baton-sandbox.js", include_str!(concat!(env!("OUT_DIR"), "/sandbox.js")));

/// Where the functions that reach the game are kept. They are no identifiers, so no game's global meets them.
const DESCRIBE: &str = "baton describe";
const CALL: &str = "baton call";

/// Eight times the most state that a room holds, since the rules keep a mirror of it in objects.
const MEMORY_BYTES: usize = 128 << 20;

/// The places in a stack trace that an error names. `sandbox.js` has the same.
const FRAMES: usize = 4;

/// Half of a thread's stack.
const STACK_BYTES: usize = 1 << 20;

/// Takes each line that the rules write to their `console`.
pub(crate) type Print = Arc<dyn Fn(&str) + Send + Sync>;

/// Runs only while the game's own code does, so that no hook pays for filling the mirror.
#[derive(Clone, Default)]
struct Clock(Arc<Mutex<Option<Stopwatch>>>);

impl Clock {
    fn start(&self) {
        *crate::lock(&self.0) = Some(Stopwatch::start());
    }

    fn is_overdue(&self) -> bool {
        crate::lock(&self.0).is_some_and(|stopwatch| stopwatch.is_overdue())
    }

    /// Says whether it was overdue.
    fn stop(&self) -> bool {
        crate::lock(&self.0).take().is_some_and(|stopwatch| stopwatch.is_overdue())
    }
}

pub(super) struct Sandbox {
    context: Context,
    program: Arc<Program>,
    clock: Clock,
    overruns: Overruns,
}

impl Sandbox {
    /// Runs the file's top level.
    pub fn start(program: &Arc<Program>, print: &Print) -> Result<Self> {
        let no_engine = |error| fatal(format!("QuickJS did not start: {error}"));
        let (runtime, clock) = (Runtime::new().map_err(no_engine)?, Clock::default());
        runtime.set_memory_limit(MEMORY_BYTES);
        runtime.set_max_stack_size(STACK_BYTES);
        let watched = clock.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || watched.is_overdue())));
        let modules = Modules(program.clone());
        runtime.set_loader(modules.clone(), modules.clone());
        let context = Context::full(&runtime).map_err(no_engine)?;
        let sandbox = Self { context, program: program.clone(), clock, overruns: Overruns::default() };
        let (program, print) = (program.clone(), print.clone());
        let print: Print = Arc::new(move |line| print(&program.relocate(line)));
        sandbox.enter(|ctx| load(ctx, &modules, &sandbox.clock, print))?;
        Ok(sandbox)
    }

    /// The packed description of the rules.
    pub fn describe(&self) -> Result<Value> {
        self.relocated(self.enter(|ctx| {
            let describe: Function = ctx.globals().get(DESCRIBE)?;
            self.clock.start();
            from_js(&describe.call(())?, MEMORY_BYTES)
        })?)
    }

    pub fn call(&self, request: &Value) -> Result<Value> {
        let request = request.as_list().unwrap_or_default();
        self.relocated(self.enter(|ctx| {
            let outcome = from_js(&convert::call(&ctx.globals().get(CALL)?, request.iter())?, MEMORY_BYTES)?;
            // As in a browser, promises go on when the hook has ended. They do so in its time.
            script::after_hook(|| ctx.drain_jobs()).or_else(|error| Err(ctx.throw(error.into_value(ctx)?)))?;
            Ok(outcome)
        })?)
    }

    /// A packed outcome, whose error has the author's own lines.
    fn relocated(&self, outcome: Value) -> Result<Value> {
        let Err(mut error) = script::unpack(&outcome) else { return Ok(outcome) };
        error.message = self.program.relocate(&error.message);
        // Unlike running out of time, running out of memory is an exception that the library catches.
        if is_out_of_memory(&error.message) {
            Err(self.out_of_memory(&error.message))
        } else {
            Ok(script::pack(Err(error)))
        }
    }

    fn enter<T>(&self, run: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<T>) -> Result<T> {
        self.context.with(|ctx| {
            let (outcome, overdue) = (run(&ctx), self.clock.stop());
            let (what, place) = match outcome {
                Ok(result) if !overdue => return Ok(result),
                Ok(_) => Default::default(),
                Err(error) => explain(&ctx, &error),
            };
            let place = self.program.relocate(&place);
            Err(if overdue {
                self.overruns.count(format!("the rules ran for over {HOOK_TIME:?} without a break {place}").trim_end())
            } else if is_out_of_memory(&what) {
                self.out_of_memory(&format!("{what} {place}"))
            } else {
                Error::new(Code::Rules, format!("{what} {place}").trim_end())
            })
        })
    }

    fn out_of_memory(&self, detail: &str) -> Error {
        self.overruns.count(&format!("the rules used more than {} MiB: {detail}", MEMORY_BYTES >> 20))
    }
}

fn load<'js>(ctx: &Ctx<'js>, modules: &Modules, clock: &Clock, print: Print) -> rquickjs::Result<()> {
    let evaluate = |module: Module<'js>| {
        let (module, finished) = module.eval()?;
        finished.finish::<()>().map(|()| module)
    };
    convert::prepare(ctx)?;
    let library = evaluate(Module::declare(ctx.clone(), LIBRARY.0, LIBRARY.1)?)?;
    library.get::<_, Function>("prepare")?.call::<_, ()>((natives(ctx, clock.clone(), print)?,))?;

    // Compiling takes as long as the packages are large, and is not held against the game.
    let entry = &*modules.0.entry;
    let compiled = Module::declare(ctx.clone(), entry, modules.code(ctx, entry)?)?;
    clock.start();
    let rules: rquickjs::Value = evaluate(compiled)?.get("default")?;
    let obey = Function::new(ctx.clone(), |ctx: Ctx<'js>, request: rquickjs::Value<'js>| {
        to_js(&ctx, &script::obey(&from_js(&request, MEMORY_BYTES)?))
    })?;
    let clock = clock.clone();
    let start_clock = Function::new(ctx.clone(), move || clock.start())?;
    let entries: Object = library.get::<_, Function>("connect")?.call((rules, obey, start_clock))?;
    ctx.globals().set(DESCRIBE, entries.get::<_, Function>("describe")?)?;
    ctx.globals().set(CALL, entries.get::<_, Function>("call")?)
}

/// What `sandbox-globals.js` and `sandbox-watch.js` are given.
fn natives<'js>(ctx: &Ctx<'js>, clock: Clock, print: Print) -> rquickjs::Result<Object<'js>> {
    let log = move |line: rquickjs::String| line.to_string_lossy().map(|line| print(&line));
    let to_utf8 = |ctx: Ctx<'js>, text: String| TypedArray::<u8>::new_copy(ctx, text);
    let from_utf8 = |bytes: Object<'js>, fatal: bool| match String::from_utf8(bytes_of(&bytes)?) {
        Ok(text) => Ok(text),
        Err(_) if fatal => Err(Exception::throw_type(bytes.ctx(), "The encoded data is not valid UTF-8.")),
        Err(error) => Ok(String::from_utf8_lossy(error.as_bytes()).into_owned()),
    };
    let natives = Object::new(ctx.clone())?;
    natives.set("log", Function::new(ctx.clone(), log)?)?;
    natives.set("toUtf8", Function::new(ctx.clone(), to_utf8)?)?;
    natives.set("fromUtf8", Function::new(ctx.clone(), from_utf8)?)?;
    natives.set("isOverdue", Function::new(ctx.clone(), move || clock.is_overdue())?)?;
    Ok(natives)
}

/// What was thrown, and where, as `guard` in `script.js` puts it.
fn explain(ctx: &Ctx, error: &rquickjs::Error) -> (String, String) {
    if !error.is_exception() {
        return (error.to_string(), String::new());
    }
    let thrown = ctx.catch();
    let stack = thrown.as_exception().and_then(|exception| exception.stack()).unwrap_or_default();
    let in_game = |line: &&str| !line.contains(LIBRARY.0) && !line.contains("(native)");
    let frames = stack.lines().filter(in_game).map(str::trim).enumerate();
    let shown = frames.filter(|(depth, frame)| *depth == 0 || !frame.contains("node_modules")).take(FRAMES);
    let place = shown.map(|(_, frame)| frame).collect::<Vec<_>>().join(" ");
    (thrown.get::<Coerced<String>>().map_or_else(|_| "null".into(), |text| text.0), place)
}

/// With no memory left for an error object, QuickJS throws `null`.
fn is_out_of_memory(thrown: &str) -> bool {
    thrown == "null" || thrown.starts_with("InternalError: out of memory")
}
