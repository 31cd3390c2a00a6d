"""Makes each argument, parameter and result a value that fits in a register: one for each place of its `Convention`."""

from __future__ import annotations

from larva.abi import IN_PLACE
from larva.backend.x64.conventions import INCOMING, OUTGOING, STACK, is_copied, is_whole, word_count
from larva.backend.x64.legalise import callee_signature
from larva.backend.x64.legalise.writer import Writer
from larva.ir import ops
from larva.ir.module import Function, Instr, constant
from larva.ir.types import F16, F64, F128, I16, I64, INTEGERS, PTR, TUPLE, VOID, CScalar, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.abi import Passing, Piece, Placement
    from larva.backend.x64.conventions import Convention
    from larva.backend.x64.unit import Unit
    from larva.ir import Signature


def flatten(unit: Unit, function: Function) -> None:
    code = _Flattener(function)
    own = unit.convention(function.signature)
    result_space = None if own.is_plain else code.receive(own)
    results: dict[Instr, list[Instr]] = {}
    for instr in code.visit():
        signature = callee_signature(instr)
        if signature and not (convention := unit.convention(signature)).is_plain:
            results[instr] = code.call(instr, signature, convention)
            if instr.type is not VOID and instr.type is not TUPLE:
                code.replace(instr, results[instr][0])
        elif instr.op is ops.RESULT and instr.args[0] in results:
            code.replace(instr, results[instr.args[0]][instr.data])
        elif instr.op is ops.RETURN and not own.is_plain:
            code.emit(ops.RETURN, VOID, *code.give_back(own, instr.args, result_space))
        else:
            code.add(instr)


class _Flattener(Writer):
    """A C value that does not travel whole goes through memory, where its pieces are loaded or stored."""

    __slots__ = ()

    # The caller's side

    def call(self, instr: Instr, signature: Signature, convention: Convention) -> list[Instr]:
        """Make the call, and give its results as the signature has them."""
        start = 0 if instr.op is ops.CALL else 1
        leading, args = instr.args[:start], instr.args[start:]
        if convention.placement:
            return self._call_c(instr, leading, args, convention.placement)
        words = [word for arg in args for word in self._split(arg)]
        if instr.op is ops.GUARD:
            self.emit(ops.GUARD, VOID, *leading, *words, data=instr.data)
            return []
        call = self.emit(instr.op, TUPLE, *leading, *words, data=instr.data)
        places = list(zip(_word_types(signature.results), convention.results, strict=True))
        received = {n: self.emit(ops.RESULT, type, call, data=n) for n, (type, at) in enumerate(places) if at < STACK}
        words = [received.get(n) or self._load(type, OUTGOING, at - STACK) for n, (type, at) in enumerate(places)]
        return self._join_all(signature.results, words)

    def _call_c(self, instr: Instr, leading: list[Instr], args: list[Instr], placement: Placement) -> list[Instr]:
        result = placement.result
        scalar = result.type.type if isinstance(result.type, CScalar) else None
        space = self.slot(result.size) if scalar or result.type is None else args.pop(0)
        flat = [space] if result.by_address else []
        for passing, arg in zip(placement.parameters, args, strict=True):
            flat += self._pass(passing, arg)
        if instr.op is ops.GUARD:
            self.emit(ops.GUARD, VOID, *leading, *flat, data=instr.data)
            return []
        call = self.emit(instr.op, TUPLE, *leading, *flat, data=instr.data)
        if scalar and is_whole(result):
            return [self.emit(ops.RESULT, scalar, call, data=0)]
        if not result.by_address:
            values = [self.emit(ops.RESULT, _piece_type(piece), call, data=n) for n, piece in enumerate(result.pieces)]
            if scalar:
                return [self._scalar_from(scalar, values)]
            for piece, value in zip(result.pieces, values, strict=True):
                self._store_piece(space, piece, value)
        return [self.load(scalar, space)] if scalar else []

    def _pass(self, passing: Passing, value: Instr) -> list[Instr]:
        is_scalar = isinstance(passing.type, CScalar)
        if is_whole(passing) or passing.mode is IN_PLACE:
            return [value]
        if not passing.by_address and not is_copied(passing):
            return self._pieces_of(passing, value)
        if passing.by_address:
            copy = self.aligned_slot(passing.size, passing.align)
        else:
            copy = self.emit(ops.OFFSET, PTR, OUTGOING, data=passing.pieces[0].stack)
        if is_scalar:
            self.store(copy, value)
        else:
            self.emit(ops.MOVE_BYTES, VOID, copy, value, constant(I64, passing.size))
        return [copy] if passing.by_address else []

    # The callee's side

    def receive(self, convention: Convention) -> Instr | None:
        """Give the function flat parameters. For a C result that is not whole, gives the memory for it."""
        function, placement = self.function, convention.placement
        parameters, function.parameters = list(function.parameters), []
        if placement is None:
            types = function.signature.parameters
            words = [self._parameter(type) for type in _word_types(types)]
            for parameter, value in zip(parameters, self._join_all(types, words), strict=True):
                self.replace(parameter, value)
            return None
        result = placement.result
        space = self._parameter(PTR) if result.by_address else None
        if result.type is not None and not isinstance(result.type, CScalar):
            space = space or self.aligned_slot(result.size, result.align)
            self.replace(parameters.pop(0), space)
        for parameter, passing in zip(parameters, placement.parameters, strict=True):
            self.replace(parameter, self._take(passing, parameter.type))
        return space

    def _parameter(self, type: Type) -> Instr:
        parameters = self.function.parameters
        parameters.append(Instr(ops.PARAMETER, type, [], len(parameters)))
        return parameters[-1]

    def _take(self, passing: Passing, type: Type) -> Instr:
        is_scalar = isinstance(passing.type, CScalar)
        if is_whole(passing):
            return self._parameter(type)
        if passing.by_address:
            address = self._parameter(PTR)
        elif is_copied(passing):
            address = self.emit(ops.OFFSET, PTR, INCOMING, data=passing.pieces[0].stack)
        else:
            values = [self._parameter(_piece_type(piece)) for piece in passing.pieces]
            if is_scalar:
                return self._scalar_from(type, values)
            address = self.aligned_slot(passing.size, passing.align)
            for piece, value in zip(passing.pieces, values, strict=True):
                self._store_piece(address, piece, value)
        return self.load(type, address) if is_scalar else address

    def give_back(self, convention: Convention, values: list[Instr], space: Instr | None) -> list[Instr]:
        """What the function returns in registers."""
        if convention.placement is None:
            words = list(
                zip([word for value in values for word in self._split(value)], convention.results, strict=True)
            )
            for word, place in words:
                if place >= STACK:
                    word = self.emit(ops.BITCAST, I16, word) if word.type is F16 else word
                    self.store(INCOMING, word, place - STACK)
            return [word for word, place in words if place < STACK]
        result = convention.placement.result
        if space is None:
            return values if not values or is_whole(result) else self._pieces_of(result, values[0])
        if not result.by_address:
            return self._pieces_of(result, space)
        if values:
            self.store(space, values[0])
        return [space]

    # Taking values apart, and putting them together

    def _load(self, type: Type, address: Instr, offset: int) -> Instr:
        if type is F16:
            return self.emit(ops.BITCAST, F16, self.load(I16, address, offset))
        return self.load(type, address, offset)

    def _split(self, value: Instr) -> list[Instr]:
        if word_count(value.type) == 1:
            return [value]
        return [self.resize(self.binary(ops.USHR, value, shift), I64) for shift in range(0, value.type.bits, 64)]

    def _join(self, type: Type, words: list[Instr]) -> Instr:
        value = words[0] if len(words) == 1 else self.resize(words[0], type)
        for position, word in enumerate(words[1:], start=1):
            value = self.binary(ops.OR, value, self.binary(ops.SHL, self.resize(word, type), 64 * position))
        return value

    def _join_all(self, types: tuple[Type, ...], words: list[Instr]) -> list[Instr]:
        remaining = iter(words)
        return [self._join(type, [next(remaining) for _ in range(word_count(type))]) for type in types]

    def _scalar_from(self, type: Type, values: list[Instr]) -> Instr:
        return self._join(type, values) if len(values) > 1 else self.emit(ops.BITCAST, type, values[0])

    def _pieces_of(self, passing: Passing, value: Instr) -> list[Instr]:
        """Those of a scalar, or of the record at an address."""
        if not isinstance(passing.type, CScalar):
            return [self._load_piece(value, piece) for piece in passing.pieces]
        return self._split(value) if len(passing.pieces) > 1 else [self.emit(ops.BITCAST, F128, value)]

    def _load_piece(self, address: Instr, piece: Piece) -> Instr:
        type = _piece_type(piece)
        if piece.size >= 8:
            return self.load(type, address, piece.offset)
        word = constant(I64, 0)
        for offset, part in _parts(piece.size):
            loaded = self.resize(self.load(part, address, piece.offset + offset), I64)
            word = self.binary(ops.OR, word, self.binary(ops.SHL, loaded, 8 * offset))
        return self.emit(ops.BITCAST, type, word)

    def _store_piece(self, address: Instr, piece: Piece, value: Instr) -> None:
        if piece.size >= 8:
            self.store(address, value, piece.offset)
            return
        word = self.emit(ops.BITCAST, I64, value)
        for offset, part in _parts(piece.size):
            self.store(address, self.resize(self.binary(ops.USHR, word, 8 * offset), part), piece.offset + offset)


def _word_types(types: tuple[Type, ...]) -> list[Type]:
    return [type if word_count(type) == 1 else I64 for type in types for _ in range(word_count(type))]


def _piece_type(piece: Piece) -> Type:
    return F128 if piece.size == 16 else F64 if piece.register and piece.register.startswith("xmm") else I64


def _parts(size: int) -> list[tuple[int, Type]]:
    """The offsets and types of integers that cover fewer than 8 bytes exactly."""
    return [(size & -2 * part, INTEGERS[8 * part]) for part in (4, 2, 1) if size & part]
