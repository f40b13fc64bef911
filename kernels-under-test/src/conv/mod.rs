//! CONV_2D on HMX.
//!
//! A *row tile* is 32 output channels, and a *pixel tile* is 32 output positions. Every path keeps the
//! weights of `rb` row tiles in VTCM and streams the pixels past them in chunks of `ct` tiles.

mod buffers;
pub(crate) mod reference;
mod tiled;
mod window;

use crate::error::require;
use crate::geometry::{Geometry, PLAIN, is_in};
use crate::kernel::Family;
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions};
use tiled::Tiled;
use window::Window;

const WINDOW: &str = "window";
const FOLDED: &str = "folded";
const TILED: &str = "tiled";

pub(crate) struct Conv2d;

impl Family for Conv2d {
    fn paths(&self) -> &'static [&'static str] {
        &[WINDOW, FOLDED, TILED]
    }

    fn plan(&self, op: &OpSpec, options: &PlanOptions) -> Result<Plan, PlanError> {
        let geometry = Geometry::of(op)?;
        require(is_in(PLAIN, op.output()), || "the output must be contiguous".to_owned())?;
        let window = |folded| Window::new(geometry, folded);
        let tiled = || Tiled::new(geometry, options.planner);
        match options.settings.path_among(self.paths()) {
            Some(TILED) => tiled()?.plan(op, options),
            Some(path) => window(path == FOLDED)?.plan(op, options),
            None => match (window(window::folds(&geometry)), tiled()) {
                (Ok(window), Ok(tiled)) if !window.can_fit(options) => tiled.plan(op, options),
                (Ok(window), _) => window.plan(op, options),
                (Err(_), tiled) => tiled?.plan(op, options),
            },
        }
    }

    fn knobs(&self, op: &OpSpec, plan: &Plan, options: &PlanOptions) -> Vec<Knob> {
        let knobs = Geometry::of(op).and_then(|geometry| match plan.path {
            TILED => Ok(Tiled::new(geometry, plan.planner)?.knobs(options)),
            path => Ok(Window::new(geometry, path == FOLDED)?.knobs(options)),
        });
        knobs.unwrap_or_default()
    }
}
