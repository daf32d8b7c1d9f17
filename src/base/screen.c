#include "src/base/screen.h"

#include <stdlib.h>
#include <string.h>

#define ESC "\033"
#define CSI "\033["
#define CANCEL 0x18

/* DEC private modes. */
static const struct {
	uint16_t number;
	bool usually_on;
} modes[] = {
	{ 1, false }, /* application cursor keys */
	{ 7, true }, /* wrapping */
	{ 25, true }, /* the cursor shows */
	{ 1000, false }, /* mouse reports, and their encodings */
	{ 1002, false }, { 1003, false }, { 1005, false }, { 1015, false },
	{ 1006, false }, { 1016, false }, { 1004, false }, /* focus reports */
	{ 1007, false }, /* the wheel sends arrows */
	{ 2004, false }, /* bracketed paste */
	{ 2026, false }, /* drawing is held back */
	{ 2031, false }, /* theme reports */
	{ 2048, false }, /* size reports */
};

/* The next of the numbers at *@rest, or 0. */
static unsigned long take_number(const char **rest)
{
	char *end;
	unsigned long number = strtoul(*rest, &end, 10);

	*rest = end + (*end == ';');
	return number;
}

static void set_mode(Screen *screen, unsigned long number, bool on)
{
	if ((number == 1049 || number == 1047 || number == 47) && on != screen->alternate) {
		screen->alternate = on;
		screen->switched_at = screen->bytes;
	}
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		if (modes[i].number == number)
			screen->changed = (screen->changed & ~(1U << i)) | (uint32_t)(on != modes[i].usually_on) << i;
}

static void change_keyboard(KeyboardStack *stack, char kind, const char *numbers)
{
	unsigned long first = take_number(&numbers);
	unsigned long how = take_number(&numbers);
	uint8_t *flags = &stack->flags[stack->top];

	if (kind == '>') {
		stack->top = (uint8_t)MIN(stack->top + 1, SCREEN_KEYBOARD_DEPTH - 1);
		stack->flags[stack->top] = (uint8_t)first;
	} else if (kind == '<') {
		stack->top -= (uint8_t)MIN(MAX(first, 1), stack->top);
	} else if (kind == '=') {
		*flags = (uint8_t)(how == 2 ? *flags | first : how == 3 ? *flags & ~first : first);
	}
}

/* These two follow a whole sequence, and say whether all that it does is to draw. */
static bool follow_control(Screen *screen, const char *body, char final)
{
	const char *rest = body + 1;

	if (*body == '?' && (final == 'h' || final == 'l')) {
		while (*rest >= '0' && *rest <= '9')
			set_mode(screen, take_number(&rest), final == 'h');
	} else if (final == 'u') {
		change_keyboard(&screen->keyboard[screen->alternate], *body, rest);
	} else if (*body == '>' && final == 'm' && take_number(&rest) == 4) {
		screen->other_keys = (uint8_t)take_number(&rest);
	} else if (final == 'q' && strchr(body, ' ')) {
		screen->cursor_shape = (uint8_t)strtoul(body, NULL, 10);
	} else if (final == 'r' && *body != '?') {
		screen->margins = *body != 'r';
	}
	return body[strspn(body, "0123456789;:")] == final && strchr("@ABCDEFGHJKLMPSTXbdfmrsu", final);
}

static bool follow_escape(Screen *screen, char first)
{
	if (first == '=' || first == '>')
		screen->keypad = first == '=';
	return strchr("78DEM()", first);
}

static void extend_sequence(Screen *screen, char byte, Buffer *drawing)
{
	bool opens = screen->length == 0;

	/* One that is too long keeps its last byte, and loses some before it. */
	screen->length = MIN(screen->length, SCREEN_SEQUENCE_MAX - 2);
	screen->sequence[screen->length++] = byte;
	screen->sequence[screen->length] = '\0';
	if (opens && strchr("[]P_^X", byte)) {
		screen->state = byte == '[' ? SCAN_CONTROL : SCAN_STRING;
		return;
	}
	if (byte < (screen->state == SCAN_CONTROL ? '@' : '0'))
		return;
	bool draws = screen->state == SCAN_CONTROL ? follow_control(screen, screen->sequence + 1, byte)
						   : follow_escape(screen, screen->sequence[0]);
	if (draws && drawing)
		buffer_printf(drawing, ESC "%s", screen->sequence);
	screen->state = SCAN_TEXT;
}

void screen_scan(Screen *screen, const char *data, size_t size, Buffer *drawing)
{
	if (size == 0)
		return;
	for (const char *end = data + size; data < end; data++) {
		if (screen->state == SCAN_TEXT && !drawing) {
			const char *escape = memchr(data, *ESC, (size_t)(end - data));

			screen->bytes += (uint64_t)((escape ? escape : end) - data);
			if (!escape)
				return;
			data = escape;
		}
		screen->bytes++;
		if (*data == *ESC) {
			screen->state = SCAN_ESCAPE;
			screen->length = 0;
		} else if (*data == '\a' || *data == CANCEL) {
			screen->state = SCAN_TEXT;
		} else if (screen->state == SCAN_TEXT) {
			buffer_append_char(drawing, *data);
		} else if (screen->state != SCAN_STRING && *data >= ' ' && *data <= '~') {
			extend_sequence(screen, *data, drawing);
		}
	}
}

static void put_modes(const Screen *screen, bool entering, Buffer *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		if (screen->changed & 1U << i)
			buffer_printf(out, CSI "?%u%c", modes[i].number, entering != modes[i].usually_on ? 'h' : 'l');
	if (screen->keypad)
		buffer_append_text(out, entering ? ESC "=" : ESC ">");
	if (screen->other_keys)
		buffer_printf(out, CSI ">4;%um", entering ? screen->other_keys : 0);
	if (screen->cursor_shape)
		buffer_printf(out, CSI "%u q", entering ? screen->cursor_shape : 0);
}

static void enter_keyboard(const KeyboardStack *stack, Buffer *out)
{
	if (stack->flags[0])
		buffer_printf(out, CSI "=%uu", stack->flags[0]);
	for (size_t i = 1; i <= stack->top; i++)
		buffer_printf(out, CSI ">%uu", stack->flags[i]);
}

static void leave_keyboard(const KeyboardStack *stack, Buffer *out)
{
	if (stack->top)
		buffer_printf(out, CSI "<%uu", stack->top);
	if (stack->flags[0])
		buffer_append_text(out, CSI "=0u");
}

void screen_enter(const Screen *screen, Buffer *out)
{
	enter_keyboard(&screen->keyboard[false], out);
	if (screen->alternate) {
		buffer_append_text(out, CSI "?1049h" CSI "H");
		enter_keyboard(&screen->keyboard[true], out);
	}
	put_modes(screen, true, out);
}

void screen_leave(const Screen *screen, Buffer *out)
{
	size_t start = out->size;

	if (screen->state != SCAN_TEXT)
		buffer_append_text(out, ESC "\\");
	put_modes(screen, false, out);
	/* Taking the margins away moves the cursor. */
	if (screen->margins)
		buffer_append_text(out, ESC "7" CSI "r" ESC "8");
	if (screen->alternate) {
		leave_keyboard(&screen->keyboard[true], out);
		buffer_append_text(out, CSI "?1049l");
	}
	leave_keyboard(&screen->keyboard[false], out);
	/* A program that draws among the lines of the main screen has more of its picture below the cursor. */
	if (out->size > start)
		buffer_append_text(out, screen->alternate ? CSI "m" : CSI "m" CSI "J");
}
