// The ECP5 cells that SdramPads uses, with no delays. The bench adds those of the pads and wires.
module OB (input I, output O);
  assign O = I;
endmodule

module BB (input I, input T, output O, inout B);
  assign B = T ? 1'bz : I;
  assign O = B;
endmodule

module OFS1P3BX (input SCLK, input SP, input PD, input D, output reg Q = 1'b1);
  always @(posedge SCLK, posedge PD) Q <= PD ? 1'b1 : SP ? D : Q;
endmodule

module IFS1P3BX (input SCLK, input SP, input PD, input D, output Q);
  OFS1P3BX register (SCLK, SP, PD, D, Q);
endmodule

module ODDRX1F (input SCLK, input RST, input D0, input D1, output Q);
  assign Q = !RST && (SCLK ? D0 : D1);
endmodule
