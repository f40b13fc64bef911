//! Finished HTML and SVG, built from `horrorshow` templates.
//!
//! A template escapes every value that it is given. [`Markup`] then spells out control characters, so a name from a
//! log is always shown as text. Only a `Markup` or an explicit `Raw` enters a template unescaped.

use hexprof_model::text::printable;
use horrorshow::{Raw, RenderOnce, Template, TemplateBuffer};

/// A line break inside an element's text. A plain `\n` would be spelled out, like any control character.
pub(crate) const LINE_BREAK: Raw<&str> = Raw("&#10;");

/// The `xmlns` of an SVG file.
pub(crate) const SVG_NAMESPACE: &str = "http://www.w3.org/2000/svg";

/// Characters that XML allows nowhere, although they are not control characters.
const NOT_XML: [char; 2] = ['\u{fffe}', '\u{ffff}'];

/// Renders a `horrorshow` template of HTML as [`Markup`].
macro_rules! html {
    ($($template:tt)*) => { $crate::markup::Markup::render(horrorshow::html! { $($template)* }) };
}

/// Renders a `horrorshow` template of SVG as [`Markup`]. An element with no content closes itself.
macro_rules! xml {
    ($($template:tt)*) => { $crate::markup::Markup::render(horrorshow::xml! { $($template)* }) };
}

pub(crate) use {html, xml};

/// A part of a page or a picture, with all its text escaped.
#[derive(Default)]
pub(crate) struct Markup(String);

impl Markup {
    pub(crate) fn render(template: impl RenderOnce) -> Self {
        let escaped = template.into_string().expect("writing to a string cannot fail");
        Self(printable(&escaped).replace(NOT_XML, "\u{fffd}"))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn into_string(self) -> String {
        self.0
    }
}

impl RenderOnce for Markup {
    fn render_once(self, template: &mut TemplateBuffer<'_>) {
        template.write_raw(&self.0);
    }
}

impl FromIterator<Markup> for Markup {
    fn from_iter<I: IntoIterator<Item = Markup>>(parts: I) -> Self {
        Self(parts.into_iter().map(Self::into_string).collect())
    }
}

/// A coordinate in a picture, to a tenth of a pixel.
pub(crate) fn pixels(coordinate: f64) -> String {
    format!("{coordinate:.1}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_text_in_an_element_and_in_an_attribute() {
        let name = "<a href=\"x\">&\u{1b}\n\u{ffff}";
        let inner = html! { b(title = name) : name; };
        let shown = "&lt;a href=&quot;x&quot;&gt;&amp;\\u{1b}\\n\u{fffd}";
        assert_eq!(html! { p : inner; }.into_string(), format!("<p><b title=\"{shown}\">{shown}</b></p>"));
    }
}
